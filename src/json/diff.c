/* Comparing two JSON values recursively, while keeping the path to the present field. */
#include "json/diff.h"

#include "base/map.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* Each level parses its values again, so the depth is limited. A deeper value is one field. */
enum {
    DEPTH_MAX = 16
};

struct differ {
    struct buffer path;
    json_change_visitor *visit;
    void *context;
    size_t visited;
    bool failed;
};

/* A member of an object, or an element of an array. */
struct field {
    struct text key;
    struct text value;
    uint64_t key_digest; /* the same however the key is escaped */
    bool is_paired;
};

struct fields {
    struct field *items;
    size_t count;
    size_t capacity;
};

static bool fields_read(struct fields *fields, struct text container)
{
    for (struct json_cursor at = json_cursor(container); json_next(&at);)
        if (!ARRAY_APPEND(
                fields->items, fields->count, fields->capacity,
                (struct field){at.key, at.value, at.is_object ? json_digest(at.key) : 0, false}))
            return false;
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

static void values_compare(struct differ *differ, struct text before, struct text after,
                           size_t depth);

static void member_compare(struct differ *differ, struct text key, struct text before,
                           struct text after, size_t depth)
{
    const size_t size = differ->path.size;
    buffer_add_byte(&differ->path, '.');
    json_respell(&differ->path, is_word(json_string_inside(key)) ? json_string_inside(key) : key,
                 JSON_SPELLING_READABLE);
    values_compare(differ, before, after, depth + 1);
    buffer_resize(&differ->path, size);
}

static void objects_compare(struct differ *differ, const struct fields *old,
                            const struct fields *new, size_t depth)
{
    CLEANUP(map_release) struct map by_key = {0};
    for (size_t i = old->count; i-- > 0;)
        differ->failed |= !map_put(&by_key, MAP_KEY(old->items[i].key_digest), &old->items[i]);
    for (size_t i = 0; i < new->count; i++) {
        struct field *const former = map_remove(&by_key, MAP_KEY(new->items[i].key_digest));
        if (former)
            former->is_paired = true;
        member_compare(differ, new->items[i].key, former ? former->value : TEXT_NONE,
                       new->items[i].value, depth);
    }
    for (size_t i = 0; i < old->count; i++)
        if (!old->items[i].is_paired)
            member_compare(differ, old->items[i].key, old->items[i].value, TEXT_NONE, depth);
}

/*
 * Skips the elements that both arrays start or end with, so that one insertion does not show as a
 * change to all that follows.
 */
static void arrays_compare(struct differ *differ, const struct fields *old,
                           const struct fields *new, size_t depth)
{
    size_t first = 0, old_end = old->count, new_end = new->count;
    while (first < old_end && first < new_end &&
           json_equal(old->items[first].value, new->items[first].value))
        first++;
    for (; first < old_end && first < new_end; old_end--, new_end--)
        if (!json_equal(old->items[old_end - 1].value, new->items[new_end - 1].value))
            break;
    const size_t size = differ->path.size;
    for (size_t i = first; i < old_end || i < new_end; i++) {
        buffer_printf(&differ->path, "%s[%zu]", size == 0 ? "." : "", i);
        values_compare(differ, i < old_end ? old->items[i].value : TEXT_NONE,
                       i < new_end ? new->items[i].value : TEXT_NONE, depth + 1);
        buffer_resize(&differ->path, size);
    }
}

static void values_compare(struct differ *differ, struct text before, struct text after,
                           size_t depth)
{
    const enum json_type type = json_type(before) & json_type(after);
    if (differ->failed || (type && json_equal(before, after)))
        return;
    const size_t visited = differ->visited;
    if ((type & (JSON_OBJECT | JSON_ARRAY)) && depth < DEPTH_MAX) {
        struct fields old = {0}, new = {0};
        if (!fields_read(&old, before) || !fields_read(&new, after))
            differ->failed = true;
        else if (type == JSON_OBJECT)
            objects_compare(differ, &old, &new, depth);
        else
            arrays_compare(differ, &old, &new, depth);
        free(old.items);
        free(new.items);
    }
    differ->failed |= differ->path.failed;
    if (differ->visited > visited || differ->failed)
        return;
    const struct text path = differ->path.size > 0 ? buffer_text(&differ->path) : TEXT(".");
    differ->visited++;
    differ->visit(differ->context, &(struct json_change){path, before, after});
}

/* NOLINTEND(misc-no-recursion) */

bool json_diff(struct text before, struct text after, json_change_visitor *visit, void *context)
{
    struct differ differ = {.visit = visit, .context = context};
    values_compare(&differ, before, after, 0);
    buffer_release(&differ.path);
    return !differ.failed;
}
