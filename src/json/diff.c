#include "json/diff.h"

#include "base/map.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* Each level reads its values again. What lies deeper counts as one field. */
enum {
    DEPTH_MAX = 16
};

struct walk {
    struct buffer path;
    difference_visitor *visit;
    void *context;
    size_t visited;
    bool failed;
};

struct part {
    struct text key;
    struct text value;
    uint64_t key_digest; /* the same in any spelling */
    bool is_paired;
};

struct parts {
    struct part *items;
    size_t count;
    size_t capacity;
};

static void parts_release(struct parts *parts)
{
    free(parts->items);
}

static bool parts_read(struct parts *parts, struct text container)
{
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        if (!ARRAY_RESERVE(parts->items, parts->capacity, parts->count + 1))
            return false;
        parts->items[parts->count++] =
            (struct part){at.key, at.value, at.is_object ? json_digest(at.key) : 0, false};
    }
    return true;
}

static bool is_word(struct text text)
{
    for (size_t i = 0; i < text.size; i++) {
        const int lower = text.data[i] | 0x20;
        const bool is_digit = text.data[i] >= '0' && text.data[i] <= '9';
        if (!(lower >= 'a' && lower <= 'z') && text.data[i] != '_' && !(is_digit && i > 0))
            return false;
    }
    return text.size > 0;
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it. */

static void values_compare(struct walk *walk, struct text before, struct text after, size_t depth);

static void member_compare(struct walk *walk, struct text key, struct text before,
                           struct text after, size_t depth)
{
    const size_t size = walk->path.size;
    buffer_add_byte(&walk->path, '.');
    json_respell(&walk->path, is_word(json_string_inside(key)) ? json_string_inside(key) : key,
                 JSON_SPELLING_READABLE);
    values_compare(walk, before, after, depth + 1);
    buffer_resize(&walk->path, size);
}

static void objects_compare(struct walk *walk, const struct parts *old, const struct parts *new,
                            size_t depth)
{
    CLEANUP(map_release) struct map by_key = {0};
    for (size_t i = old->count; i-- > 0;)
        walk->failed |= !map_put(&by_key, MAP_KEY(old->items[i].key_digest), &old->items[i]);
    for (size_t i = 0; i < new->count; i++) {
        struct part *const twin = map_remove(&by_key, MAP_KEY(new->items[i].key_digest));
        if (twin)
            twin->is_paired = true;
        member_compare(walk, new->items[i].key, twin ? twin->value : TEXT_NONE, new->items[i].value,
                       depth);
    }
    for (size_t i = 0; i < old->count; i++)
        if (!old->items[i].is_paired)
            member_compare(walk, old->items[i].key, old->items[i].value, TEXT_NONE, depth);
}

/* Leaves out the end that both share, so that one insertion does not change all that follows. */
static void arrays_compare(struct walk *walk, const struct parts *old, const struct parts *new,
                           size_t depth)
{
    size_t first = 0, old_end = old->count, new_end = new->count;
    while (first < old_end && first < new_end &&
           json_equal(old->items[first].value, new->items[first].value))
        first++;
    for (; first < old_end && first < new_end; old_end--, new_end--)
        if (!json_equal(old->items[old_end - 1].value, new->items[new_end - 1].value))
            break;
    const size_t size = walk->path.size;
    for (size_t i = first; i < old_end || i < new_end; i++) {
        buffer_printf(&walk->path, "%s[%zu]", size == 0 ? "." : "", i);
        values_compare(walk, i < old_end ? old->items[i].value : TEXT_NONE,
                       i < new_end ? new->items[i].value : TEXT_NONE, depth + 1);
        buffer_resize(&walk->path, size);
    }
}

static void values_compare(struct walk *walk, struct text before, struct text after, size_t depth)
{
    const enum json_type type = json_type(before) & json_type(after);
    if (walk->failed || (type && json_equal(before, after)))
        return;
    const size_t visited = walk->visited;
    if ((type & (JSON_OBJECT | JSON_ARRAY)) && depth < DEPTH_MAX) {
        CLEANUP(parts_release) struct parts old = {0};
        CLEANUP(parts_release) struct parts new = {0};
        if (!parts_read(&old, before) || !parts_read(&new, after))
            walk->failed = true;
        else if (type == JSON_OBJECT)
            objects_compare(walk, &old, &new, depth);
        else
            arrays_compare(walk, &old, &new, depth);
    }
    walk->failed |= walk->path.failed;
    if (walk->visited > visited || walk->failed)
        return;
    const struct text path = walk->path.size > 0 ? buffer_text(&walk->path) : TEXT(".");
    walk->visited++;
    walk->visit(walk->context, &(struct difference){path, before, after});
}

/* NOLINTEND(misc-no-recursion) */

bool differences_visit(struct text before, struct text after, difference_visitor *visit,
                       void *context)
{
    struct walk walk = {.visit = visit, .context = context};
    values_compare(&walk, before, after, 0);
    buffer_release(&walk.path);
    return !walk.failed;
}
