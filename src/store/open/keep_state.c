#include "store/open/keep_state.h"

#include "base/clock.h"
#include "base/io.h"
#include "state/journal.h"
#include "state/paths.h"
#include "store/store_struct.h"

#include <unistd.h>

#define SETTLE_STEP (100 * MILLISECOND)
#define SETTLE_STEPS 20
#define RESTORE_TRIES 5

#define NOTICE_REWRITTEN                                                                           \
    "the state was removed or replaced while mounted, and was written anew with the queue, the "   \
    "trash and the history; snapshots and side files that went with it are gone"

static bool is_in_place(const struct store *store)
{
    return state_db_is_in_place(store->queue.db) && claim_is_in_place(&store->keeper.claim);
}

static bool is_missing(const char *path)
{
    const int result = io_stat(path, &(struct stat){0});
    return result == -ENOENT || result == -ENOTDIR;
}

static int database_rewrite(struct store *store, const struct stat *owner, struct error *error)
{
    CLEANUP(pointer_free) char *moved = NULL;
    const bool was_in_memory = state_db_is_in_memory(store->queue.db);
    if (state_db_rewrite(store->queue.db, owner, &moved, error) < 0)
        return error->code;
    const char *const notice = moved ? NOTICE_REWRITTEN ", and the state.db that had taken its "
                                                        "place is kept as state.db.replaced-STAMP"
                               : was_in_memory ? NULL
                                               : NOTICE_REWRITTEN;
    store->keeper.notice = notice;
    if (notice)
        store_log(store, LOG_WARNING, "%s", notice);
    return 0;
}

static int state_restore(struct store *store, struct error *error)
{
    const struct store_info *const info = &store->info;
    struct claim *const claim = &store->keeper.claim;
    if (is_missing(claim->directory_path)) {
        error_describe(error, -EIO,
                       "the store's directory has vanished, so no save can be kept; make it again, "
                       "or copy the entries out of the mount");
        return error_in_file(error, info->path);
    }
    const struct stat owner = {.st_mode = info->mode, .st_uid = info->user, .st_gid = info->group};
    if (claim_take_directory(claim, info->path, error) < 0 ||
        state_make_directory(info->state_path, &owner, error) < 0 ||
        claim_take_state(claim, info->state_path, error) < 0 ||
        state_prepare(info->state_path, &owner, error) < 0) {
        if (error->code == ERROR_BUSY)
            error_describe(error, -EBUSY,
                           "its directory was replaced, and another entryfs process has opened it "
                           "since; use that one's mount, or unmount it");
        return error_in_file(error, info->path);
    }
    store->keeper.was_restored = true;
    return state_db_is_in_place(store->queue.db) ? 0 : database_rewrite(store, &owner, error);
}

/* A state that has moved along with its store goes on taking saves where it is. */
static bool is_safe(const struct store *store)
{
    return is_in_place(store) ||
           (state_db_is_linked(store->queue.db) && is_missing(store->info.path));
}

/* Under the queue's lock, outside a transaction. */
static int state_keep(void *context, struct error *error)
{
    struct store *const store = context;
    /* Whoever removes the state may still be at it, and take what was just made. */
    for (int tries = 0; !is_safe(store); tries++) {
        struct error failure = {0};
        const int result =
            tries < RESTORE_TRIES
                ? state_restore(store, &failure)
                : error_set(
                      &failure, -EIO,
                      "something keeps removing the store's state; stop that, and save again");
        if (result < 0 && result != -ENOENT) {
            *error = failure;
            return result;
        }
    }
    return 0;
}

int store_keep_state(struct store *store, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    return store->info.is_writable ? state_keep(store, error) : 0;
}

void store_listen_to_state(struct store *store, struct state_listener listener)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    store->keeper.listener = listener;
}

const char *store_notice(struct store *store)
{
    return store->keeper.notice;
}

void state_keeper_start(struct store *store)
{
    store->keeper.notice = store->info.notice;
    if (store->info.is_writable)
        state_db_set_guard(store->queue.db, (struct state_db_guard){state_keep, store});
    else
        state_db_follow(store->queue.db);
}

/* What opening does last, unless the state is in memory: clearing up after a crash. */
static int recovery_run(struct store *store, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    struct intent intent;
    const bool has_intent =
        journal_intent(queue_begin(&store->queue, STATE_DB_READ), &intent, &(uint64_t){0});
    if (queue_end(&store->queue, error) < 0 ||
        backend->class->recover(backend, has_intent ? &intent : NULL, store->keeper.was_lost,
                                error) < 0)
        return error->code;
    store->keeper.defers_recovery = false;
    return 0;
}

static int64_t time_changed(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? time_from_timespec(status.st_ctim) : 0;
}

/* Lets whoever removes or copies the state finish. Making files in it meanwhile would fail them. */
static void quiet_await(const struct store *store)
{
    const char *const directory = store->keeper.claim.directory_path;
    for (int step = 0; step < SETTLE_STEPS; step++) {
        const int64_t outer = time_changed(directory), inner = time_changed(store->info.state_path);
        clock_sleep(SETTLE_STEP);
        if (outer == time_changed(directory) && inner == time_changed(store->info.state_path))
            return;
    }
}

static bool part_is_missing(const struct store *store, enum state_file file)
{
    CLEANUP(pointer_free) char *path = state_file_path(store->info.state_path, file);
    return path && access(path, F_OK) < 0 && errno == ENOENT;
}

int state_keeper_check(struct store *store, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    struct state_keeper *const keeper = &store->keeper;
    if (!store->info.is_writable)
        return 0;
    const bool lacks_part =
        keeper->listener.mend && (part_is_missing(store, STATE_FILE_SOCKET) ||
                                  part_is_missing(store, STATE_FILE_SIDE_FILES));
    struct lock *locked = lock_take(&store->queue.lock);
    bool is_held = is_in_place(store);
    int result = 0;
    if (is_held ? lacks_part : !is_safe(store)) {
        const bool is_in_memory = state_db_is_in_memory(store->queue.db);
        lock_release(&locked);
        if (!is_in_memory)
            quiet_await(store);
        locked = lock_take(&store->queue.lock);
        result = state_keep(store, error);
        is_held = claim_is_in_place(&keeper->claim);
    }
    const bool was_restored = is_held && keeper->was_restored;
    keeper->was_restored &= !is_held;
    lock_release(&locked);
    if (is_held && (lacks_part || was_restored) && keeper->listener.mend)
        keeper->listener.mend(keeper->listener.context);
    /* The snapshots may have gone with the state. */
    if (was_restored)
        store->commits.snapshot_day = 0;
    return result == 0 && keeper->defers_recovery ? recovery_run(store, error) : result;
}

bool state_keeper_is_idle_in_memory(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    return state_db_is_in_memory(store->queue.db) && store->index.dirty_count == 0;
}
