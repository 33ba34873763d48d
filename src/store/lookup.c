#include "store/lookup.h"

#include "store/index/capture.h"
#include "store/store_struct.h"

bool store_find(struct store *store, struct entry_key key, struct file *file)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    const struct slot *const slot = index_slot(&store->index, key);
    if (!slot || slot->file.serial == 0)
        return false;
    *file = slot_file(slot, store->info.modified);
    return true;
}

bool store_is_trashed(struct store *store, struct entry_key key)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    const struct slot *const slot = index_slot(&store->index, key);
    return slot && slot_is_trashed(slot);
}

void store_mark_seen(struct store *store, struct entry_key key)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    struct slot *const slot = index_slot(&store->index, key);
    if (slot)
        slot->is_unseen = false;
}

bool store_describe(struct store *store, const char *directory, struct identity *identity,
                    unsigned *margin)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    const struct entry_table *const table = index_table(&store->index, directory);
    if (!table || !table->is_present)
        return false;
    if (identity)
        *identity = table->identity;
    if (margin)
        *margin = image_margin(store->index.base);
    return true;
}

void store_visit(struct store *store, const char *directory, file_visitor *visit, void *context)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    for (size_t c = 0; c < store->index.base->count; c++) {
        const char *const name = store->index.base->collections[c].directory.string;
        if (directory && strcmp(directory, name) != 0)
            continue;
        const struct entry_table *const table = index_table(&store->index, name);
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i] && table->slots[i]->file.serial)
                visit(context, slot_key(table->slots[i]), &table->slots[i]->file);
    }
}

struct entry *store_last_entry(struct store *store, const char *directory)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    const struct entry_table *const table = index_table(&store->index, directory);
    for (size_t i = table ? table->count : 0; i-- > 0;)
        if (table->slots[i] && table->slots[i]->state == SLOT_LIVE)
            return entry_ref(table->slots[i]->file.entry);
    return NULL;
}

/* Takes the index's lock at a moment when its base may be shared. */
static struct lock *base_lock(struct store *store)
{
    struct lock *locked = lock_take(&store->index.lock);
    if (!store->index.is_base_growing)
        return locked;
    /* It grows only under the queue's lock. */
    lock_release(&locked);
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    return lock_take(&store->index.lock);
}

struct image *store_image_unpinned(struct store *store)
{
    struct live_index *const index = &store->index;
    CLEANUP(capture_release) struct capture capture = {.index = index};
    struct lock *locked = base_lock(store);
    const bool is_clean = index->dirty_count == 0 && !index_is_half_merged(index);
    if (!is_clean) {
        lock_release(&locked);
        capture_ahead(&capture);
        locked = base_lock(store);
    }
    struct image *image = is_clean ? image_ref(index->base) : capture_finish(&capture);
    lock_release(&locked);
    struct error error = {0};
    if (image && !is_clean && image_settle(image, NULL, &error) < 0) {
        log_error(&store->options.logger, &error);
        image_drop(&image);
    }
    return image;
}

struct image *store_image_between_merges(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    return store_image_unpinned(store);
}

struct image *store_image(struct store *store)
{
    struct image *image = store_image_unpinned(store);
    struct error error = {0};
    if (image && store->info.unloads && image_pin(&image, &error) < 0) {
        log_error(&store->options.logger, &error);
        image_drop(&image);
    }
    return image;
}

struct image *store_file_image(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = base_lock(store);
    return image_ref(store->index.base);
}

uint64_t store_generation(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    return store->index.serial;
}
