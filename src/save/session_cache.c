#include "save/session_cache.h"

#include "store/lookup.h"

const struct session_counter *session_cache_get(struct session_cache *cache, struct store *store,
                                                const char *directory, const struct fields *fields)
{
    const uint64_t generation = store_generation(store);
    if (cache->fields != fields || strcmp(cache->directory.string, directory) != 0 ||
        cache->generation != generation || cache->counter.failed) {
        session_counter_release(&cache->counter);
        *cache = (struct session_cache){cache->counter, fields, name_copy(directory), generation};
        CLEANUP(image_drop) struct image *image = store_image_unpinned(store);
        const struct collection *const collection =
            image ? image_collection(image, directory) : NULL;
        cache->counter.failed = !image;
        for (size_t i = 0; collection && i < collection->count; i++)
            session_counter_add_entry(&cache->counter, fields, collection->items[i].entry);
    }
    return &cache->counter;
}

void session_cache_note_addition(struct session_cache *cache, struct store *store,
                                 const char *directory, struct text entry)
{
    /* The addition moved the generation on, so after a single step nothing else has happened. */
    if (!cache->fields || store_generation(store) != cache->generation + 1)
        return;
    cache->generation++;
    if (strcmp(cache->directory.string, directory) == 0)
        session_counter_add(&cache->counter, cache->fields, entry);
}
