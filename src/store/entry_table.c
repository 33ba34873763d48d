#include "store/entry_table.h"

#include "base/time.h"

#include <stdlib.h>

static void slot_free(struct slot *slot)
{
    slot_forget(slot, MOMENT_NEVER);
    file_release(&slot->file);
    entry_drop(&slot->lingering);
    entry_drop(&slot->missed_base);
    entry_drop(&slot->missed);
    free(slot);
}

void shelf_free(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++)
        if (shelf->slots[i])
            slot_free(shelf->slots[i]);
    map_release(&shelf->by_name);
    free(shelf->slots);
    free(shelf);
}

struct slot *shelf_find(const struct shelf *shelf, const char *name)
{
    return shelf ? map_get(&shelf->by_name, text_of(name)) : NULL;
}

static void shelf_append(struct shelf *shelf, struct slot *slot)
{
    slot->index = (uint32_t)shelf->count;
    shelf->slots[shelf->count++] = slot;
}

struct slot *shelf_claim(struct shelf *shelf, const char *name)
{
    if (!ARRAY_RESERVE(shelf->slots, shelf->capacity, shelf->count + 2) ||
        !map_reserve(&shelf->by_name, 1))
        return NULL;
    struct slot *slot = shelf_find(shelf, name);
    if (slot)
        return slot;
    const size_t size = strlen(name);
    slot = calloc(1, sizeof *slot + size + 1);
    if (!slot)
        return NULL;
    slot->shelf = shelf;
    memcpy(slot->name, name, size + 1);
    map_put(&shelf->by_name, text_of(slot->name), slot);
    shelf_append(shelf, slot);
    return slot;
}

void shelf_move_to_end(struct slot *slot)
{
    struct shelf *const shelf = slot->shelf;
    slot->line = 0;
    if (slot->index + 1 == shelf->count)
        return;
    shelf->slots[slot->index] = NULL;
    shelf_append(shelf, slot);
}

void shelf_swap(struct slot *a, struct slot *b)
{
    const uint32_t index = a->index, line = a->line;
    a->index = b->index;
    a->line = b->line;
    b->index = index;
    b->line = line;
    a->shelf->slots[a->index] = a;
    a->shelf->slots[b->index] = b;
}

bool shelf_arrange(struct shelf *shelf, const struct collection *collection)
{
    const size_t old_count = shelf->count;
    CLEANUP(pointer_free) struct slot **listed = calloc(collection->count + 1, sizeof(void *));
    if (!listed || (old_count == 0 && !map_reserve(&shelf->by_name, collection->count)))
        return false;
    size_t appended_from = 0;
    for (size_t i = 0; i < collection->count; i++) {
        listed[i] = shelf_claim(shelf, collection->items[i].entry->name);
        if (!listed[i])
            return false;
        if (listed[i]->index < old_count)
            appended_from = i + 1;
    }
    struct slot **const fresh = calloc(shelf->count + 1, sizeof(void *));
    if (!fresh)
        return false;
    CLEANUP(pointer_free) struct slot **others = shelf->slots;
    for (size_t i = 0; i < collection->count; i++)
        others[listed[i]->index] = NULL;
    shelf->slots = fresh;
    shelf->capacity = shelf->count + 1;
    shelf->count = shelf->counted = 0;

    size_t next = 0;
    for (size_t i = 0; i <= collection->count; i++) {
        const size_t up_to = i >= appended_from             ? old_count
                             : listed[i]->index < old_count ? listed[i]->index
                                                            : 0;
        for (; next < up_to; next++) {
            if (others[next]) {
                others[next]->line = 0;
                shelf_append(shelf, others[next]);
            }
        }
        if (i < collection->count) {
            listed[i]->line = collection->items[i].line;
            shelf_append(shelf, listed[i]);
        }
    }
    return true;
}

void shelf_tidy(struct shelf *shelf)
{
    const size_t old_count = shelf->count;
    shelf->count = shelf->counted = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct slot *const slot = shelf->slots[i];
        if (!slot)
            continue;
        if (slot->file.serial || slot->is_trashed || slot->stored || slot->sequence ||
            slot->recent) {
            shelf_append(shelf, slot);
        } else {
            map_remove(&shelf->by_name, text_of(slot->name));
            slot_free(slot);
        }
    }
}

struct place slot_place(const struct slot *slot)
{
    return (struct place){slot->shelf->directory.string, slot->name};
}

void slot_forget(struct slot *slot, int64_t limit)
{
    struct recent **link = &slot->recent;
    while (*link && (*link)->replaced >= limit)
        link = &(*link)->older;
    for (struct recent *old = TAKE(*link); old;) {
        struct recent *const older = old->older;
        free(old);
        old = older;
    }
}

static void recent_add(struct slot *slot, uint64_t digest, const char *natural, int64_t now)
{
    /* Without memory, a save that the owner writes away goes to the history like any other. */
    const size_t size = strlen(natural) + 1;
    struct recent *const recent = malloc(sizeof *recent + size);
    if (recent) {
        *recent = (struct recent){slot->recent, digest, now};
        memcpy(recent->natural, natural, size);
        slot->recent = recent;
    }
}

void slot_remember(struct slot *slot, int64_t now, int64_t limit)
{
    slot_forget(slot, limit);
    const struct name natural =
        slot->stored && slot->stored->is_aliased
            ? identity_name(&slot->shelf->identity, entry_text(slot->stored))
            : name_copy("");
    recent_add(slot, entry_digest(slot->stored), natural.string, now);
    const uint64_t rebuilt =
        kind_rebuilt_digest(slot->shelf->identity.kind, entry_text(slot->stored));
    if (rebuilt != 0)
        recent_add(slot, rebuilt, natural.string, now);
}

bool slot_recalls(const struct slot *slot, uint64_t digest, int64_t limit)
{
    for (const struct recent *at = slot->recent; at && at->replaced >= limit; at = at->older)
        if (at->digest == digest)
            return true;
    return false;
}
