#include "model/merge_log.h"

#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* How one side's log goes on from the base's. */
struct extension {
    struct json_cursor rest; /* before its first new item */
    struct text finished;    /* the base's last item, if that was half written; else missing */
};

static bool extension_find(struct text base, struct text log, struct extension *extension)
{
    struct json_cursor old = json_cursor(base), new = json_cursor(log);
    *extension = (struct extension){.rest = new};
    while (json_next(&old)) {
        if (extension->finished.data || !json_next(&new))
            return false;
        if (json_equal(old.value, new.value))
            extension->rest = new;
        else if (json_type(old.value) == JSON_STRING)
            extension->finished = old.value;
        else
            return false;
    }
    new = extension->rest;
    return json_type(base) == JSON_ARRAY && !new.is_object &&json_next(&new);
}

struct tally {
    uint64_t digest;
    ptrdiff_t count;
};

static int tally_compare(const void *left, const void *right)
{
    const struct tally *const a = left, *const b = right;
    return (a->digest > b->digest) - (a->digest < b->digest);
}

/* For each of the new items, sorted: how many more like it the edited log has than the base. */
struct surplus {
    struct tally *items;
    size_t count;
};

static void surplus_release(struct surplus *surplus)
{
    free(surplus->items);
}

static struct tally *surplus_find(const struct surplus *surplus, struct text item)
{
    return bsearch(&(struct tally){json_digest(item), 0}, surplus->items, surplus->count,
                   sizeof *surplus->items, tally_compare);
}

static void surplus_add(const struct surplus *surplus, struct text log, ptrdiff_t step)
{
    for (struct json_cursor at = json_cursor(log); json_next(&at);) {
        struct tally *const tally = surplus_find(surplus, at.value);
        if (tally)
            tally->count += step;
    }
}

/* An item that the edited side has added as well is added once. */
static bool log_join(struct text base, struct text edited, const struct extension *extension,
                     struct buffer *list)
{
    CLEANUP(surplus_release) struct surplus surplus = {0};
    size_t capacity = 0;
    for (struct json_cursor at = extension->rest; json_next(&at);)
        list->failed |= !ARRAY_APPEND(surplus.items, surplus.count, capacity,
                                      (struct tally){json_digest(at.value), 0});
    if (list->failed)
        return true;
    qsort(surplus.items, surplus.count, sizeof *surplus.items, tally_compare);
    surplus_add(&surplus, edited, 1);
    surplus_add(&surplus, base, -1);
    struct text last = TEXT_NONE;
    for (struct json_cursor at = json_cursor(edited); json_next(&at); last = at.value)
        if (last.data)
            list_add(list, last);
    if (extension->finished.data && !json_equal(last, extension->finished))
        return false;
    if (last.data && !extension->finished.data)
        list_add(list, last);
    for (struct json_cursor at = extension->rest; json_next(&at);)
        if (surplus_find(&surplus, at.value)->count-- <= 0)
            list_add(list, at.value);
    return true;
}

static bool sides_join(struct text base, struct text edited, struct text extended, const char *path,
                       struct buffer *out)
{
    struct extension extension;
    CLEANUP(buffer_release) struct buffer list = {0}, key = {0};
    const struct text base_log = json_get(base, path), edited_log = json_get(edited, path);
    if (json_type(edited_log) != JSON_ARRAY ||
        !extension_find(base_log, json_get(extended, path), &extension) ||
        !log_join(base_log, edited_log, &extension, &list))
        return false;
    buffer_add(out, edited);
    /* The other members follow from the log, unless the edit has set them. */
    for (struct json_cursor at = json_cursor(extended); json_next(&at); key.size = 0) {
        json_decode(&key, at.key);
        const struct text old = json_member(base, buffer_text(&key));
        if (strcmp(buffer_string(&key), path) != 0 && !json_equal(old, at.value) &&
            json_equal(old, json_member(edited, buffer_text(&key))))
            json_set(out, buffer_string(&key), at.value);
    }
    list_store(&list, out, path);
    out->failed |= key.failed;
    return true;
}

bool merge_log(struct json_sides values, const char *path, struct buffer *out)
{
    return path && (sides_join(values.base, values.ours, values.theirs, path, out) ||
                    sides_join(values.base, values.theirs, values.ours, path, out));
}
