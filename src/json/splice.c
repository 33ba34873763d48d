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
    /* How many characters must agree for two strings to count as back in step. */
    SPLICE_ANCHOR = 8,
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
    for (size_t edits = 0; a.size > 0 || b.size > 0; edits++) {
        const char *const kept = a.data;
        while (take_same(&a, &b)) {
        }
        buffer_add(out, text_between(kept, a.data));
        const char *const added = b.data;
        if (edits > 256 || !skip_small_edit(&a, &b))
            skip_to_common_end(&a, &b);
        json_respell(out, text_between(added, b.data), splicer->layout->spelling);
    }
    buffer_add_byte(out, '"');
    /* Pieces of broken UTF-8 can join into another character. */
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
    if (!old->is_object && old_goes_on == new_goes_on &&
        (!old_goes_on || is_same_member(&old_next, &new_next)))
        return true;
    if (seek_member(old, new))
        return true;
    new_next = *new;
    return !old->is_object && !seek_member(&new_next, old);
}

static void splice_value(const struct splicer *splicer, struct text old, struct text new,
                         size_t depth);

static void splice_container(const struct splicer *splicer, struct text old, struct text new,
                             size_t depth)
{
    struct buffer *const out = splicer->out;
    struct json_cursor before = json_cursor(old);
    bool has_before = json_next(&before);
    const struct text first_gap = before.gap;
    const bool on_one_line = !text_find(first_gap, TEXT("\n")) && !text_find(first_gap, TEXT("\r"));
    struct json_layout layout = *splicer->layout;
    if (on_one_line)
        layout = json_layout_detect(old, splicer->layout);

    buffer_add(out, text_between(old.data, text_end(first_gap)));
    size_t index = 0;
    for (struct json_cursor after = json_cursor(new); json_next(&after); index++) {
        const bool paired = has_before && pair_members(&before, &after);
        if (index > 0 && paired && before.gap.data != first_gap.data) {
            buffer_add(out, before.gap);
        } else if (index > 0) {
            buffer_add_string(out, on_one_line ? layout.comma : ",");
            buffer_add(out, on_one_line ? TEXT_NONE : first_gap);
        }
        if (paired) {
            buffer_add(out, text_between(text_end(before.gap), before.value.data));
            splice_value(splicer, before.value, after.value, depth + 1);
            has_before = json_next(&before);
            continue;
        }
        if (after.is_object) {
            json_respell(out, after.key, layout.spelling);
            buffer_add_string(out, layout.colon);
        }
        json_render(out, after.value, &layout, depth + 1);
    }
    const char *tail = text_end(old) - 1;
    while (json_is_space(tail[-1]))
        tail--;
    buffer_add(out, text_between(tail, text_end(old)));
}

static bool has_members(struct text container)
{
    const char *const close = text_end(container) - 1;
    return json_skip_space(container.data + 1, close) < close;
}

static void splice_value(const struct splicer *splicer, struct text old, struct text new,
                         size_t depth)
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
        json_render(splicer->out, new, splicer->layout, depth);
}

void json_splice(struct buffer *out, struct text old, struct text new,
                 const struct json_layout *layout, size_t depth)
{
    const struct splicer splicer = {out, layout, depth + SPLICE_LEVELS};
    splice_value(&splicer, old, new, depth);
}
