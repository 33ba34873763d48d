#include "store/versions.h"

#include "state/bases.h"
#include "state/file_meta.h"
#include "store/commit/deferred_delete.h"
#include "store/imports/bases.h"
#include "store/store_struct.h"

/* Ends the transaction that `rows` are from. */
static int rows_visit(struct store *store, struct rows rows, version_visitor *visit, void *context,
                      struct error *error)
{
    for (struct version version; versions_next(&rows, &version);)
        visit(context, &version);
    rows_close(&rows);
    return queue_end(&store->queue, error);
}

int store_visit_versions(struct store *store, enum version_set set, struct entry_key key,
                         version_visitor *visit, void *context, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    return rows_visit(store, versions_select(db, set, key), visit, context, error);
}

int store_visit_recent(struct store *store, struct entry_key key, size_t count,
                       version_visitor *visit, void *context, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    return rows_visit(store, versions_select_recent(db, key, count), visit, context, error);
}

int store_visit_stamped(struct store *store, struct entry_key key, int64_t time, unsigned ordinal,
                        version_visitor *visit, void *context, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    return rows_visit(store, versions_select_stamped(db, key, time, ordinal), visit, context,
                      error);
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

/* A reader's lease on state.db, so that it decodes without the lock. */
struct reading {
    struct queue *queue;
    struct error error;
};

static void reading_release(void *context)
{
    struct reading *const reading = context;
    (void)queue_end(reading->queue, &reading->error);
}

static void reading_acquire(void *context)
{
    const struct reading *const reading = context;
    struct state_db *const db = queue_begin(reading->queue, STATE_DB_READ);
    if (reading->error.code < 0)
        state_db_fail(db, &reading->error);
}

int store_read_version(struct store *store, int64_t id, struct buffer *out, struct error *error)
{
    struct reading reading = {.queue = &store->queue};
    const struct lease lease = {reading_release, reading_acquire, NULL, &reading};
    CLEANUP(buffer_release) struct buffer text = {0};
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    const int result = texts_read(db, &lease, id, &text);
    struct rows rows = versions_select_one(db, id);
    struct version version = {0};
    const bool exists = versions_next(&rows, &version) && result != -ENOENT;
    if (exists && result < 0)
        error_describe(error, -EIO,
                       "the version of %s/%s that was replaced at %s is damaged in state.db; check "
                       "the disk, and take another version or a snapshot",
                       version.key.directory, version.key.name,
                       time_stamp(version.time, version.ordinal).string);
    rows_close(&rows);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    if (!exists)
        return error_set(error, -ENOENT, "that version is gone; list the versions again");
    if (result < 0)
        log_error(&store->options.logger, error);
    else if (version.digest == DIGEST_OF_UNMERGED)
        buffer_add(out, buffer_text(&text));
    else
        view_render(out, buffer_text(&text));
    return result;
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
