#include "store/index/capture.h"

#include "model/numbering.h"
#include "store/slice.h"

enum {
    FEW_CHANGES = 16
};

/* While this stays the same, slots keep their positions, and one that changes stays dirty. */
static uint64_t epoch_of(const struct live_index *index)
{
    uint64_t epoch = index->epoch;
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&index->tables, &cursor));)
        epoch += table->moves;
    return epoch;
}

static struct item item_of(const struct capture *capture, const struct slot *slot)
{
    const bool is_wanted =
        slot && (slot->state == SLOT_LIVE || (capture->for_commit && slot->state == SLOT_DELETING));
    return is_wanted ? (struct item){slot_committed_entry(slot), slot->line} : (struct item){0};
}

/* Adds up to `most` more positions. False without memory. */
static bool collection_extend(const struct capture *capture, struct collection *collection,
                              size_t most)
{
    const struct entry_table *const table =
        index_table(capture->index, collection->directory.string);
    collection->identity = table->identity;
    if (!ARRAY_RESERVE(collection->items, collection->capacity, table->count))
        return false;
    for (const size_t end = slice_end(collection->count, table->count, most);
         collection->count < end;)
        collection_add_item(collection, item_of(capture, table->slots[collection->count]));
    return true;
}

void capture_ahead(struct capture *capture)
{
    struct live_index *const index = capture->index;
    struct lock *locked = lock_take(&index->lock);
    capture->ahead = image_copy_empty(index->base);
    capture->epoch = epoch_of(index);
    lock_release(&locked);
    for (size_t c = 0; capture->ahead && c < capture->ahead->count;) {
        struct collection *const collection = &capture->ahead->collections[c];
        const size_t start = collection->count;
        CLEANUP(lock_release) struct lock *again = lock_take_in_turn(&index->lock);
        if (capture->epoch != epoch_of(index) ||
            !collection_extend(capture, collection, SLICE_SLOTS))
            return;
        c += collection->count - start < SLICE_SLOTS;
    }
}

struct image *capture_finish(struct capture *capture)
{
    const struct live_index *const index = capture->index;
    const bool is_ahead = capture->ahead && capture->epoch == epoch_of(index);
    CLEANUP(image_drop)
    struct image *image = is_ahead ? TAKE(capture->ahead) : image_copy_empty(index->base);
    for (size_t c = 0; image && c < image->count; c++)
        if (!collection_extend(capture, &image->collections[c], SIZE_MAX))
            return NULL;
    for (size_t i = 0; is_ahead && i < index->dirty_count; i++) {
        const struct slot *const slot = index->dirty[i];
        struct collection *const collection =
            image_collection(image, slot->table->directory.string);
        if (!collection)
            continue;
        const struct item item = item_of(capture, slot);
        entry_assign(&collection->items[slot->position].entry, item.entry);
        collection->items[slot->position].line = item.line;
    }
    for (size_t c = 0; image && c < image->count; c++) {
        collection_sweep(&image->collections[c]);
        if (!collection_sort_numbered(&image->collections[c]))
            return NULL;
    }
    return TAKE(image);
}

void capture_release(struct capture *capture)
{
    image_drop(&capture->ahead);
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

struct image *capture_unordered(struct live_index *index)
{
    assert(lock_is_held(RANK_QUEUE) && lock_is_held(RANK_COMMIT));
    if (index->dirty_count > FEW_CHANGES)
        return capture_finish(&(struct capture){.index = index, .for_commit = true});
    CLEANUP(image_drop) struct image *image = image_copy_reusing(index->base, &index->spare);
    for (size_t i = 0; image && i < index->dirty_count; i++)
        if (!change_apply(image, index->dirty[i]))
            return NULL;
    return TAKE(image);
}
