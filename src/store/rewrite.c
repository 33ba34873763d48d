/* Changing the whole store in one commit, past the queue: it is merged like an outside change. */
#include "store/rewrite.h"
#include "base/clock.h"
#include "store/internal.h"

#include <stdlib.h>

#define REWRITE_PATIENCE (10 * SECOND)

struct ids {
    struct text *items;
    size_t count;
    size_t capacity;
};

static void ids_release(struct ids *ids)
{
    free(ids->items);
}

/* Adds the ids of the entries that `image` has and `other` lacks. */
static bool ids_only_in(struct ids *ids, const struct image *image, const struct image *other)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        const struct collection *const twin = image_collection(other, collection->directory.string);
        CLEANUP(map_release) struct map names = {0};
        if (!collection_index(twin, &names))
            return false;
        for (size_t i = 0; i < collection->count; i++) {
            const struct entry *const entry = collection->items[i].entry;
            if (map_get(&names, text_of(entry_name(entry))))
                continue;
            if (!ARRAY_RESERVE(ids->items, ids->capacity, ids->count + 1))
                return false;
            ids->items[ids->count] = identity_id(&collection->identity, entry_text(entry), NULL);
            ids->count += ids->items[ids->count].data != NULL;
        }
    }
    return true;
}

static int books_keep(const struct store *store, const struct rewrite *rewrite, struct image *next,
                      struct error *error)
{
    if (rewrite->skips_bookkeeping || !next->format->bookkeep)
        return image_settle(next, NULL, error);
    CLEANUP(ids_release) struct ids present = {0};
    CLEANUP(ids_release) struct ids deleted = {0};
    if (!ids_only_in(&present, next, store->base) ||
        (!rewrite->skips_versions && !ids_only_in(&deleted, store->base, next)))
        return error_no_memory(error);
    const struct commit_summary tally = {(int64_t)present.count, deleted.items, deleted.count,
                                         present.items,          present.count, clock_now()};
    return image_settle(next, &tally, error);
}

int rewrite_absorb(struct store *store, struct error *error)
{
    if (!store->rewritten)
        return 0;
    CLEANUP(image_drop) struct image *before = image_ref(store->base);
    const struct rewrite rewrite = {.skips_versions = store->rewrite_skips_versions};
    const struct absorption absorption = {before, store->rewritten, store->rewritten, clock_now(),
                                          &rewrite};
    const int result = store_absorb(store, &absorption, error);
    if (result == 0)
        image_drop(&store->rewritten);
    return result;
}

/* What slipped in is committed too. If the owner is in the way, that stays queued. */
static int rewrite_finish(struct store *store, struct error *error)
{
    int result = rewrite_absorb(store, error);
    if (result == 0)
        result = outgoing_check(store, error);
    if (result == 0 && store->progress.requeued > store->progress.committed)
        result = store_commit(store, error);
    return fault_is_passing(result) ? 0 : result;
}

/* `*is_done` says that the store file has changed, whatever the result. */
static int rewrite_once(struct store *store, const struct rewrite *rewrite, bool *has_snapshot,
                        bool *is_done, struct error *error)
{
    store_end_lingering(store, TIME_NEVER);
    int result = store_commit(store, error);
    CLEANUP(image_drop) struct image *before = image_ref(store->base);
    CLEANUP(image_drop) struct image *next = NULL;
    if (result == 0)
        result = rewrite->edit(rewrite->context, before, &next, error);
    if (result < 0 || !next)
        return result;
    result = records_name_image(store, next, error);
    if (result == 0)
        result = books_keep(store, rewrite, next, error);
    if (result == 0 && !*has_snapshot)
        result = snapshots_write(store, before, NULL, NULL, error);
    if (result < 0)
        return result;
    if (!*has_snapshot)
        store->snapshot_day = clock_now() / DAY + 1;
    *has_snapshot = true;

    CLEANUP(owner_lock_release) struct owner_lock owner_lock = {0};
    struct publication publication = {next, 0, &owner_lock, false};
    result = store_publish(store, &publication, error);
    *is_done = publication.is_renamed;
    if (!publication.is_renamed)
        return result;
    store->rewritten = TAKE(next);
    store->rewrite_skips_versions = rewrite->skips_versions;
    const int finished = rewrite_finish(store, result < 0 ? &(struct error){0} : error);
    return result < 0 ? result : finished;
}

int store_rewrite(struct store *store, const struct rewrite *rewrite, struct error *error)
{
    if (!store->info.is_writable)
        return error_set(error, -EROFS, "the store is open read-only; mount it writable");
    const int64_t deadline = clock_monotonic() + REWRITE_PATIENCE;
    bool has_snapshot = rewrite->skips_snapshot, is_done = false;
    for (;;) {
        pthread_mutex_lock(&store->commit_lock);
        const int result = rewrite_once(store, rewrite, &has_snapshot, &is_done, error);
        pthread_mutex_unlock(&store->commit_lock);
        store_wake(store);
        if (is_done || !fault_is_passing(result) || clock_monotonic() > deadline)
            return result;
        clock_sleep(10 * MILLISECOND);
    }
}
