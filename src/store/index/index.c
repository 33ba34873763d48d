#include "store/index/index.h"

#include <stdlib.h>

#define CAN_READ (lock_is_held(RANK_QUEUE) || lock_is_held(RANK_INDEX))
#define CAN_CHANGE (lock_is_held(RANK_QUEUE) && lock_is_held(RANK_INDEX))

void index_clear(struct live_index *index)
{
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        entry_table_free(table);
    map_release(&index->tables);
    free(TAKE(index->dirty));
    index->dirty_count = index->dirty_capacity = 0;
    while (index->reserved_count > 0)
        free(index->reserved[--index->reserved_count]);
    free(TAKE(index->reserved));
    index->reserved_capacity = 0;
    index_end_merge(index);
    free(TAKE(index->merging));
    index->merging_capacity = 0;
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

struct entry_table *index_add_table(struct live_index *index, const struct collection *collection)
{
    assert(CAN_CHANGE);
    struct entry_table *table = index_table(index, collection->directory.string);
    if (!table) {
        table = map_reserve(&index->tables, 1) ? calloc(1, sizeof *table) : NULL;
        if (!table)
            return NULL;
        table->directory = collection->directory;
        map_put(&index->tables, text_of(table->directory.string), table);
    }
    table->identity = collection->identity;
    table->layout = collection->layout;
    return table;
}

bool index_begin_merge(struct live_index *index, struct image *image)
{
    assert(CAN_CHANGE && lock_is_held(RANK_COMMIT));
    if (!ARRAY_APPEND(index->merging, index->merging_count, index->merging_capacity, image))
        return false;
    image_ref(image);
    return true;
}

void index_end_merge(struct live_index *index)
{
    while (index->merging_count > 0)
        image_drop(&index->merging[--index->merging_count]);
}

bool index_is_half_merged(const struct live_index *index)
{
    return index->merging_count > 0;
}

void index_set_base(struct live_index *index, struct image *base)
{
    assert(CAN_CHANGE && lock_is_held(RANK_COMMIT));
    CLEANUP(image_drop) struct image *old = index->base;
    index->base = image_ref(base);
    index->epoch++;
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
            if (entry == index->base->collections[c].items[i].entry)
                continue;
            const struct entry_key key = {collection->directory.string, entry_name(entry)};
            slot_restate(index_slot(index, key), entry);
        }
    }
    index_set_base(index, base);
}

bool index_reserve_dirty(struct live_index *index, size_t more)
{
    assert(CAN_CHANGE);
    if (!ARRAY_RESERVE(index->reserved, index->reserved_capacity, more))
        return false;
    /* A batch reserves for its worst case, and may leave many. */
    while (index->reserved_count > more)
        free(index->reserved[--index->reserved_count]);
    for (; index->reserved_count < more; index->reserved_count++) {
        index->reserved[index->reserved_count] = calloc(1, sizeof(struct slot_activity));
        if (!index->reserved[index->reserved_count])
            return false;
    }
    return ARRAY_RESERVE(index->dirty, index->dirty_capacity, index->dirty_count + more);
}

void index_mark_dirty(struct live_index *index, struct slot *slot, uint64_t sequence)
{
    assert(CAN_CHANGE && sequence > 0);
    assert(slot_is_dirty(slot) || index->dirty_count < index->dirty_capacity);
    assert(slot->activity || index->reserved_count > 0);
    if (!slot->activity)
        slot->activity = index->reserved[--index->reserved_count];
    if (!slot_is_dirty(slot))
        index->dirty[index->dirty_count++] = slot;
    slot->activity->sequence = sequence;
}

void index_mark_clean(struct live_index *index, uint64_t through)
{
    assert(CAN_CHANGE);
    size_t kept = 0;
    for (size_t i = 0; i < index->dirty_count; i++) {
        if (index->dirty[i]->activity->sequence > through)
            index->dirty[kept++] = index->dirty[i];
        else
            slot_set_clean(index->dirty[i]);
    }
    index->dirty_count = kept;
    index->epoch++;
}

void index_mark_slot_clean(struct live_index *index, struct slot *slot)
{
    if (!slot_is_dirty(slot))
        return;
    slot->activity->sequence = 0;
    index_mark_clean(index, 0);
}

void index_close_gaps(struct live_index *index)
{
    assert(CAN_CHANGE);
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        entry_table_close_gaps(table);
}

void index_tidy(struct live_index *index)
{
    assert(CAN_CHANGE && lock_is_held(RANK_COMMIT));
    /* Each entry of the base must keep its slot. */
    if (index_is_half_merged(index))
        return;
    for (struct slot_cursor at = {.index = index}; index_next_slot(&at);)
        if (!slot_is_needed(at.slot))
            entry_table_remove(at.slot);
    index_close_gaps(index);
}
