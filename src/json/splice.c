/*
 * Walking the old and the new value together: equal parts are copied from the old text, containers
 * are compared member by member, and strings character by character.
 */
#include "json/splice.h"

#include "json/token.h"
#include "json/value.h"

/*
 * Each level reads its members once more, so this bounds both the stack and the time. Containers
 * further in that changed are written afresh.
 */
enum {
    SPLICE_LEVELS = 32,
    /* How far ahead to look for a member that survived a removal or an insertion. */
    SPLICE_LOOKAHEAD = 16,
    /* How many characters must agree after an edit for two strings to count as in step again. */
    SPLICE_ANCHOR = 8,
    /* How many separate edits to look for in one string. */
    SPLICE_EDITS = 256,
};

struct splicer {
    struct buffer *out;
    const struct json_layout *layout;
    size_t depth_limit;
};

/* Takes one character off both if it is the same. */
static bool take_same(struct text *old, struct text *new)
{
    if (old->size == 0 || new->size == 0)
        return false;
    struct text a = *old, b = *new;
    const int32_t point = json_string_next(&a);
    if (point != json_string_next(&b) || (point < 0 && old->data[0] != new->data[0]))
        return false;
    *old = a;
    *new = b;
    return true;
}

static bool is_in_step(struct text old, struct text new)
{
    for (size_t i = 0; i < SPLICE_ANCHOR; i++)
        if (!take_same(&old, &new))
            return old.size == 0 && new.size == 0;
    return true;
}

/* Skips the few characters of a small edit, so that both go on with the same text. */
static bool skip_small_edit(struct text *old, struct text *new)
{
    struct text b = *new;
    for (size_t added = 0; added <= 2 * (size_t)SPLICE_LOOKAHEAD; added++) {
        struct text a = *old;
        for (size_t removed = 0; removed <= 2 * (size_t)SPLICE_LOOKAHEAD; removed++) {
            if (is_in_step(a, b)) {
                *old = a;
                *new = b;
                return true;
            }
            if (a.size == 0)
                break;
            json_string_next(&a);
        }
        if (b.size == 0)
            break;
        json_string_next(&b);
    }
    return false;
}

static size_t count_characters(struct text inside)
{
    size_t count = 0;
    for (; inside.size > 0; count++)
        json_string_next(&inside);
    return count;
}

/* Skips to the longest ending that the two share. */
static void skip_to_common_end(struct text *old, struct text *new)
{
    size_t old_count = count_characters(*old), new_count = count_characters(*new);
    for (; old_count > new_count; old_count--)
        json_string_next(old);
    for (; new_count > old_count; new_count--)
        json_string_next(new);
    for (struct text a = *old, b = *new; a.size > 0;) {
        if (!take_same(&a, &b)) {
            json_string_next(&a);
            json_string_next(&b);
            *old = a;
            *new = b;
        }
    }
}

/* Adds the characters that start both, as `old` spells them. */
static void keep_same(struct buffer *out, struct text *old, struct text *new)
{
    const char *const kept = old->data;
    while (take_same(old, new)) {
    }
    buffer_add(out, text_between(kept, old->data));
}

static void splice_string(const struct splicer *splicer, struct text old, struct text new)
{
    struct buffer *const out = splicer->out;
    const size_t start = out->size;
    if (!memchr(old.data, '\\', old.size) && !memchr(new.data, '\\', new.size) &&
        splicer->layout->spelling == JSON_SPELLING_KEPT) {
        buffer_add(out, new);
        return;
    }
    buffer_add_byte(out, '"');
    struct text a = json_string_inside(old), b = json_string_inside(new);
    keep_same(out, &a, &b);
    /*
     * With the common ending set aside, a single edit is found exactly, even in text that repeats.
     */
    struct text old_end = a, new_end = b;
    skip_to_common_end(&old_end, &new_end);
    a = text_between(a.data, old_end.data);
    b = text_between(b.data, new_end.data);
    for (size_t edits = 0; b.size > 0; edits++) {
        const char *const added = b.data;
        if (edits >= SPLICE_EDITS || !skip_small_edit(&a, &b))
            b = (struct text){text_end(b), 0};
        json_respell(out, text_between(added, b.data), splicer->layout->spelling);
        keep_same(out, &a, &b);
    }
    buffer_add(out, old_end);
    buffer_add_byte(out, '"');
    /*
     * Pieces of broken UTF-8 may have joined into another character. Then `new` is used as it is.
     */
    if (!out->failed &&
        !json_string_equal((struct text){out->data + start, out->size - start}, new)) {
        out->size = start;
        buffer_add(out, new);
    }
}

static bool is_same_member(const struct json_cursor *old, const struct json_cursor *new)
{
    return old->is_object ? json_string_equal(old->key, new->key)
                          : json_equal(old->value, new->value);
}

/* Moves `cursor` to a following member that is the same as `wanted`, if one is near. */
static bool seek_member(struct json_cursor *cursor, const struct json_cursor *wanted)
{
    struct json_cursor ahead = *cursor;
    for (size_t i = 0; i < SPLICE_LOOKAHEAD && json_next(&ahead); i++) {
        if (is_same_member(&ahead, wanted)) {
            *cursor = ahead;
            return true;
        }
    }
    return false;
}

/* Whether `old`, after moving past removed members, is an earlier form of `new`. */
static bool pair_members(struct json_cursor *old, const struct json_cursor *new)
{
    if (is_same_member(old, new))
        return true;
    struct json_cursor old_next = *old, new_next = *new;
    const bool old_goes_on = json_next(&old_next), new_goes_on = json_next(&new_next);
    if (old_goes_on == new_goes_on && (!old_goes_on || is_same_member(&old_next, &new_next)))
        return true;
    if (seek_member(old, new))
        return true;
    new_next = *new;
    return !seek_member(&new_next, old);
}

/*
 * Moves both cursors to where the containers' common ending begins, but not into their common
 * start. So one removal or insertion of any length leaves the members around it paired.
 */
static void skip_to_common_members(struct json_cursor *old, struct json_cursor *new,
                                   size_t old_count, size_t new_count)
{
    for (struct json_cursor a = *old, b = *new;
         json_next(&a) && json_next(&b) && is_same_member(&a, &b);) {
        *old = a;
        *new = b;
    }
    for (; old_count > new_count; old_count--)
        json_next(old);
    for (; new_count > old_count; new_count--)
        json_next(new);
    for (struct json_cursor a = *old, b = *new; json_next(&a) && json_next(&b);) {
        if (!is_same_member(&a, &b)) {
            *old = a;
            *new = b;
        }
    }
}

/* NOLINTBEGIN(misc-no-recursion): bounded by SPLICE_LEVELS */

/* `around` is the layout of the container that the value stands in. */
static void splice_value(const struct splicer *splicer, struct text old, struct text new,
                         const struct json_layout *around, size_t depth);

/* A container that is being written. */
struct level {
    struct json_layout layout;
    struct text first_gap;
    bool on_one_line;
    bool has_members;
    size_t depth; /* of its members */
};

static void splice_members(const struct splicer *splicer, struct level *level,
                           struct json_cursor old, struct json_cursor new)
{
    struct buffer *const out = splicer->out;
    for (bool has_old = json_next(&old); json_next(&new); level->has_members = true) {
        const bool paired = has_old && pair_members(&old, &new);
        if (level->has_members && paired && old.gap.data != level->first_gap.data) {
            buffer_add(out, old.gap);
        } else if (level->has_members) {
            buffer_add_string(out, level->on_one_line ? level->layout.comma : ",");
            buffer_add(out, level->on_one_line ? TEXT_NONE : level->first_gap);
        }
        if (paired) {
            if (new.is_object) {
                splice_value(splicer, old.key, new.key, &level->layout, level->depth);
                buffer_add(out, text_between(text_end(old.key), old.value.data));
            }
            splice_value(splicer, old.value, new.value, &level->layout, level->depth);
            has_old = json_next(&old);
            continue;
        }
        if (new.is_object) {
            json_respell(out, new.key, level->layout.spelling);
            buffer_add_string(out, level->layout.colon);
        }
        json_render(out, new.value, &level->layout, level->depth);
    }
}

/* A cursor over the members of `container` that come before `end`. */
static struct json_cursor members_before(struct text container, const struct json_cursor *end)
{
    struct json_cursor cursor = json_cursor(container);
    cursor.rest = text_between(cursor.rest.data, end->rest.data);
    return cursor;
}

static void splice_container(const struct splicer *splicer, struct text old, struct text new,
                             size_t depth)
{
    const struct text gap =
        text_between(old.data + 1, json_skip_space(old.data + 1, text_end(old)));
    const bool on_one_line = !text_find(gap, TEXT("\n")) && !text_find(gap, TEXT("\r"));
    struct level level = {
        .layout = on_one_line ? json_layout_detect(old, splicer->layout) : *splicer->layout,
        .first_gap = gap,
        .on_one_line = on_one_line,
        .depth = depth + 1,
    };
    struct json_cursor old_end = json_cursor(old), new_end = json_cursor(new);
    skip_to_common_members(&old_end, &new_end, json_count(old), json_count(new));

    buffer_add(splicer->out, text_between(old.data, text_end(gap)));
    splice_members(splicer, &level, members_before(old, &old_end), members_before(new, &new_end));
    splice_members(splicer, &level, old_end, new_end);
    const char *const tail = json_space_before(old, text_end(old) - 1).data;
    buffer_add(splicer->out, text_between(tail, text_end(old)));
}

static bool has_members(struct text container)
{
    const char *const close = text_end(container) - 1;
    return json_skip_space(container.data + 1, close) < close;
}

static void splice_value(const struct splicer *splicer, struct text old, struct text new,
                         const struct json_layout *around, size_t depth)
{
    const enum json_type type = json_type(old) & json_type(new);
    if (json_equal(old, new))
        buffer_add(splicer->out, old);
    else if (type == JSON_STRING)
        splice_string(splicer, old, new);
    else if ((type & (JSON_ARRAY | JSON_OBJECT)) && depth < splicer->depth_limit &&
             has_members(old) && has_members(new))
        splice_container(splicer, old, new, depth);
    else
        json_render(splicer->out, new, around, depth);
}

/* NOLINTEND(misc-no-recursion) */

void json_splice(struct buffer *out, struct text old, struct text new,
                 const struct json_layout *layout, size_t depth)
{
    splice_value(&(struct splicer){out, layout, depth + SPLICE_LEVELS}, old, new, layout, depth);
}
