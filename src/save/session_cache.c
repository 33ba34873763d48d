#include "save/session_cache.h"

#include "store/lookup.h"

static void file_count(void *context, struct entry_key key, const struct file *file)
{
    (void)key;
    struct session_cache *const cache = context;
    session_counter_add(&cache->counter, cache->fields, entry_text(file->entry));
}

const struct session_counter *session_cache_get(struct session_cache *cache, struct store *store,
                                                const char *directory, const struct fields *fields)
{
    const uint64_t generation = store_generation(store);
    if (cache->fields != fields || strcmp(cache->directory.string, directory) != 0 ||
        cache->generation != generation || cache->counter.failed) {
        session_counter_release(&cache->counter);
        *cache = (struct session_cache){cache->counter, fields, name_copy(directory), generation};
        store_visit(store, directory, file_count, cache);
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
