#include "model/changeset.h"

#include <stdlib.h>

void changeset_release(struct changeset *changeset)
{
    image_drop(&changeset->before);
    image_drop(&changeset->after);
    free(changeset->changes);
    *changeset = (struct changeset){0};
}

bool changeset_add(struct changeset *changeset, struct change change)
{
    return ARRAY_APPEND(changeset->changes, changeset->count, changeset->capacity, change);
}

static bool is_written_alike(const struct entry *a, const struct entry *b)
{
    const struct blob *const left = entry_gap(a), *const right = entry_gap(b);
    return entry_same_bytes(a, b) && !left == !right &&
           text_equal(blob_text(left), blob_text(right));
}

/* Either collection may be null. */
static bool collections_compare(struct changeset *changeset, const struct collection *before,
                                const struct collection *after)
{
    CLEANUP(map_release) struct map unmatched = {0};
    bool fits = collection_index(before, &unmatched);
    for (size_t i = 0; fits && after && i < after->count; i++) {
        struct entry **const entry = &after->items[i].entry;
        struct entry *const old = map_remove(&unmatched, text_of(entry_name(*entry)));
        if (!is_written_alike(old, *entry))
            fits = changeset_add(changeset, (struct change){after, old, *entry});
        else if (old != *entry)
            entry_assign(entry, old);
    }
    for (size_t i = 0; fits && before && unmatched.count > 0 && i < before->count; i++) {
        struct entry *const old = before->items[i].entry;
        if (map_remove(&unmatched, text_of(entry_name(old))))
            fits = changeset_add(changeset, (struct change){before, old, NULL});
    }
    return fits;
}

int changeset_between(struct changeset *changeset, struct image *before, struct image *after,
                      struct error *error)
{
    *changeset = (struct changeset){.before = image_ref(before), .after = image_ref(after)};
    bool fits = true;
    for (size_t c = 0; fits && c < before->count; c++) {
        const struct collection *const old = &before->collections[c];
        fits = collections_compare(changeset, old, image_collection(after, old->directory.string));
    }
    for (size_t c = 0; fits && c < after->count; c++)
        if (!image_collection(before, after->collections[c].directory.string))
            fits = collections_compare(changeset, NULL, &after->collections[c]);
    return fits ? 0 : error_no_memory(error);
}

bool changeset_alters_envelope(const struct changeset *changeset)
{
    return !text_equal(image_envelope(changeset->before), image_envelope(changeset->after));
}

struct entry_key change_key(const struct change *change)
{
    return (struct entry_key){change->collection->directory.string,
                              entry_name(change->after ? change->after : change->before)};
}

static int change_compare(const void *left, const void *right)
{
    const struct entry_key a = change_key(left), b = change_key(right);
    const int order = a.directory == b.directory ? 0 : strcmp(a.directory, b.directory);
    return order != 0 ? order : strcmp(a.name, b.name);
}

struct change *changeset_sorted(const struct changeset *changeset)
{
    struct change *const changes = calloc(changeset->count + 1, sizeof *changes);
    if (changes && changeset->count > 0) {
        memcpy(changes, changeset->changes, changeset->count * sizeof *changes);
        qsort(changes, changeset->count, sizeof *changes, change_compare);
    }
    return changes;
}
