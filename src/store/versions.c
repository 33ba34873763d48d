#include "store/versions.h"

#include "state/bases.h"
#include "state/file_meta.h"
#include "store/commit/deferred_delete.h"
#include "store/imports/bases.h"
#include "store/store_struct.h"

int store_visit_versions(struct store *store, enum version_set set, struct entry_key key,
                         version_visitor *visit, void *context, struct error *error)
{
    struct rows rows = versions_select(queue_begin(&store->queue, STATE_DB_READ), set, key);
    for (struct version version; versions_next(&rows, &version);)
        visit(context, &version);
    rows_close(&rows);
    return queue_end(&store->queue, error);
}

static void version_count(void *context, const struct version *version)
{
    (void)version;
    (*(uint64_t *)context)++;
}

int store_count_versions(struct store *store, enum version_set set, uint64_t *count,
                         struct error *error)
{
    *count = 0;
    return store_visit_versions(store, set, (struct entry_key){0}, version_count, count, error);
}

int store_read_version(struct store *store, int64_t id, struct buffer *out, struct error *error)
{
    struct rows rows = versions_select_one(queue_begin(&store->queue, STATE_DB_READ), id);
    struct version version;
    const bool exists = versions_next(&rows, &version);
    if (exists && version.digest == DIGEST_OF_UNMERGED)
        buffer_add(out, version.text);
    else if (exists)
        view_render(out, version.text);
    rows_close(&rows);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    return exists ? 0 : error_set(error, -ENOENT, "that version is gone; list the versions again");
}

bool store_had_version(struct store *store, struct entry_key key, uint64_t digest)
{
    const bool found = versions_include(queue_begin(&store->queue, STATE_DB_READ), key, digest);
    return queue_end(&store->queue, &(struct error){0}) == 0 && found;
}

bool store_may_have_purged(struct store *store, struct entry_key key, struct entry *entry)
{
    struct lock *locked = lock_take(&store->index.lock);
    const bool was_purged = store->index.was_purged;
    lock_release(&locked);
    return was_purged && !(entry && store_had_version(store, key, entry_digest(entry)));
}

struct entry *store_load_trashed(struct store *store, struct entry_key key)
{
    struct entry *entry =
        versions_load(queue_begin(&store->queue, STATE_DB_READ), key, VERSION_TRASH);
    if (queue_end(&store->queue, &(struct error){0}) < 0)
        entry_drop(&entry);
    return entry;
}

int store_trash_to_history(struct store *store, struct entry_key key, struct error *error)
{
    struct state_db *const db = store->queue.db;
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    state_db_begin(db, STATE_DB_LAZY);
    versions_untrash(db, key, NULL, NO_CONFLICT);
    const int result = state_db_end(db, error);
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    struct slot *const slot = index_slot(&store->index, key);
    if (result == 0 && slot)
        slot_leave_trash(store, slot);
    return result;
}

int store_vacuum(struct store *store, struct error *error)
{
    struct state_db *const db = store->queue.db;
    CLEANUP(lock_release) struct lock *commits_locked = lock_take(&store->commits.lock);
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    state_db_begin(db, STATE_DB_DURABLE);
    import_bases_vacuum(store);
    versions_vacuum(db);
    bases_vacuum(db);
    recorder_erase(store, NULL);
    positions_clear(db);
    if (state_db_end(db, error) < 0)
        return error->code;
    struct lock *locked = lock_take(&store->index.lock);
    for (struct slot_cursor at = {.index = &store->index}; index_next_slot(&at);)
        slot_leave_trash(store, at.slot);
    index_tidy(&store->index);
    lock_release(&locked);
    return state_db_compact(db, error);
}
