#include "store/index/index.h"

#include "model/numbering.h"

#include <stdlib.h>

#define CAN_READ (lock_is_held(RANK_QUEUE) || lock_is_held(RANK_INDEX))
#define CAN_CHANGE (lock_is_held(RANK_QUEUE) && lock_is_held(RANK_INDEX))

enum {
    FEW_CHANGES = 16
};

void index_clear(struct live_index *index)
{
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        entry_table_free(table);
    map_release(&index->tables);
    free(TAKE(index->dirty));
    index->dirty_count = index->dirty_capacity = 0;
    image_drop(&index->base);
    image_drop(&index->spare);
}

struct entry_table *index_table(const struct live_index *index, const char *directory)
{
    assert(CAN_READ);
    return map_get(&index->tables, text_of(directory));
}

struct slot *index_slot(const struct live_index *index, struct entry_key key)
{
    return entry_table_find(index_table(index, key.directory), key.name);
}

bool index_next_slot(struct slot_cursor *cursor)
{
    assert(CAN_READ);
    for (cursor->slot = NULL; !cursor->slot;) {
        if (cursor->table && cursor->slots_seen < cursor->table->count) {
            cursor->slot = cursor->table->slots[cursor->slots_seen++];
            continue;
        }
        cursor->table = map_next(&cursor->index->tables, &cursor->tables_seen);
        cursor->slots_seen = 0;
        if (!cursor->table)
            return false;
    }
    return true;
}

struct image *index_capture(const struct live_index *index, bool for_commit)
{
    CLEANUP(image_drop) struct image *image = image_copy_empty(index->base);
    for (size_t c = 0; image && c < image->count; c++) {
        struct collection *const collection = &image->collections[c];
        const struct entry_table *const table = index_table(index, collection->directory.string);
        collection->identity = table->identity;
        if (!ARRAY_RESERVE(collection->items, collection->capacity, table->count))
            return NULL;
        for (size_t i = 0; i < table->count; i++) {
            const struct slot *const slot = table->slots[i];
            if (slot && (slot->state == SLOT_LIVE || (for_commit && slot->state == SLOT_DELETING)))
                collection_add_item(collection,
                                    (struct item){slot_committed_entry(slot), slot->line});
        }
        if (!collection_sort_numbered(collection))
            return NULL;
    }
    return TAKE(image);
}

/* False without memory. */
static bool change_apply(struct image *image, const struct slot *slot)
{
    struct collection *const collection = image_collection(image, slot->table->directory.string);
    struct entry *const entry = slot_committed_entry(slot);
    if (!slot->stored)
        return !entry || collection_add_item(collection, (struct item){.entry = entry});
    size_t at = 0;
    while (at < collection->count && collection->items[at].entry != slot->stored)
        at++;
    assert(at < collection->count);
    entry_assign(&collection->items[at].entry, entry);
    if (!entry)
        collection_sweep(collection);
    return true;
}

struct image *index_capture_unordered(struct live_index *index)
{
    assert(CAN_READ && lock_is_held(RANK_COMMIT));
    if (index->dirty_count > FEW_CHANGES)
        return index_capture(index, true);
    CLEANUP(image_drop) struct image *image = image_copy_reusing(index->base, &index->spare);
    for (size_t i = 0; image && i < index->dirty_count; i++)
        if (!change_apply(image, index->dirty[i]))
            return NULL;
    return TAKE(image);
}

bool index_arrange(struct live_index *index, const struct image *image)
{
    assert(CAN_CHANGE);
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        struct entry_table *table = index_table(index, collection->directory.string);
        if (!table) {
            table = map_reserve(&index->tables, 1) ? calloc(1, sizeof *table) : NULL;
            if (!table)
                return false;
            table->directory = collection->directory;
            map_put(&index->tables, text_of(table->directory.string), table);
        }
        table->identity = collection->identity;
        table->layout = collection->layout;
        if (!entry_table_arrange(table, collection))
            return false;
    }
    return true;
}

void index_set_base(struct live_index *index, struct image *base)
{
    assert(CAN_CHANGE && lock_is_held(RANK_COMMIT));
    CLEANUP(image_drop) struct image *old = index->base;
    index->base = image_ref(base);
    image_drop(&index->spare);
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        table->is_present = image_collection(base, table->directory.string) != NULL;
}

void index_restate_base(struct live_index *index, struct image *base)
{
    for (size_t c = 0; c < base->count; c++) {
        const struct collection *const collection = &base->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            struct entry *const entry = collection->items[i].entry;
            const struct entry_key key = {collection->directory.string, entry_name(entry)};
            slot_restate(index_slot(index, key), entry);
        }
    }
    index_set_base(index, base);
}

bool index_reserve_dirty(struct live_index *index, size_t more)
{
    assert(CAN_CHANGE);
    return ARRAY_RESERVE(index->dirty, index->dirty_capacity, index->dirty_count + more);
}

void index_mark_dirty(struct live_index *index, struct slot *slot, uint64_t sequence)
{
    assert(CAN_CHANGE && sequence > 0);
    assert(slot->sequence > 0 || index->dirty_count < index->dirty_capacity);
    if (slot->sequence == 0)
        index->dirty[index->dirty_count++] = slot;
    slot->sequence = sequence;
}

void index_mark_clean(struct live_index *index, uint64_t through)
{
    assert(CAN_CHANGE);
    size_t kept = 0;
    for (size_t i = 0; i < index->dirty_count; i++) {
        if (index->dirty[i]->sequence > through)
            index->dirty[kept++] = index->dirty[i];
        else
            index->dirty[i]->sequence = 0;
    }
    index->dirty_count = kept;
}

void index_mark_slot_clean(struct live_index *index, struct slot *slot)
{
    if (slot->sequence == 0)
        return;
    slot->sequence = 0;
    index_mark_clean(index, 0);
}

void index_tidy(struct live_index *index)
{
    assert(CAN_CHANGE && lock_is_held(RANK_COMMIT));
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        entry_table_tidy(table);
}
