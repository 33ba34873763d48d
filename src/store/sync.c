#include "store/sync.h"

#include "base/clock.h"
#include "store/commit/deferred_delete.h"
#include "store/store_struct.h"

#define SMALL_STORE ((uint64_t)1 << 20)
#define SYNC_PATIENCE (12 * SECOND)
/* Readers need not wait out a long commit. */
#define REFRESH_PATIENCE (250 * MILLISECOND)

bool store_is_small(struct store *store)
{
    return progress_read(&store->progress).status.file_size <= SMALL_STORE;
}

/* Needs the commit lock. */
static void refresh_here(struct store *store)
{
    struct error error = {0};
    const int result = commit_refresh(store, &error);
    /* That the file reads well says nothing about a commit that failed. */
    if (result < 0 || !commit_is_needed(store))
        progress_end_round(&store->progress, result < 0 ? &error : &(struct error){0});
    progress_wake(&store->progress);
}

void store_refresh(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_try(&store->commits.lock, REFRESH_PATIENCE);
    if (locked)
        refresh_here(store);
}

void store_refresh_fully(struct store *store)
{
    struct backend *const backend = store->commits.backend;
    if (!store->committer || !backend->class->hurry)
        return;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    backend->class->hurry(backend);
    refresh_here(store);
}

/* A round on the caller's thread, for a store that has no committer. */
static void commit_here(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    struct error error = {0};
    progress_begin_round(&store->progress);
    if (commit_queue(store, &error) == 0)
        error.code = 0;
    progress_end_round(&store->progress, &error);
    if (backend_error_is_passing(error.code))
        clock_sleep(10 * MILLISECOND);
}

int store_wait(struct store *store, uint64_t sequence, int64_t deadline, struct error *error)
{
    struct progress *const progress = &store->progress;
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    struct progress_marks *const marks = &progress->marks;
    const struct error *const fault = &marks->status.fault;
    /* Without a deadline, a fault counts only if a round that begins from now on has it too. */
    const bool insists = deadline == TIME_NEVER;
    /* A piecewise backend's fault may well be another entry's. */
    const bool is_piecewise = store->commits.backend->class->is_piecewise;
    const bool needs_round = insists || is_piecewise || !store->committer;
    const uint64_t rounds = marks->rounds_begun;
    const int64_t patience = clock_monotonic() + SYNC_PATIENCE;
    if (sequence > marks->committed && sequence > marks->wanted)
        marks->wanted = sequence;
    marks->is_urgent |= insists || is_piecewise;
    if (sequence > marks->committed)
        progress_wake(progress);
    while (!progress_is_committed(marks, sequence)) {
        const int64_t now = clock_monotonic();
        const bool is_lasting = insists ? now > patience : now - marks->fault_since > FAULT_GRACE;
        if (fault->code < 0 && (!needs_round || marks->rounds_ended > rounds) &&
            (!backend_error_is_passing(fault->code) || is_lasting)) {
            *error = *fault;
            return error->code;
        }
        if (now >= deadline)
            return error_set(error, -ETIMEDOUT, "the commit is taking long; the save is queued");
        if (store->committer) {
            clock_wait(&progress->round_ended, &progress->lock.mutex, deadline);
        } else {
            lock_release(&locked);
            commit_here(store);
            locked = lock_take(&progress->lock);
        }
    }
    return 0;
}

int store_sync(struct store *store, struct error *error)
{
    if (!store->info.is_writable ||
        (store_keep_state(store, &(struct error){0}) < 0 && state_keeper_is_idle_in_memory(store)))
        return 0;
    deferred_deletes_end(store, TIME_NEVER);
    struct lock *locked = lock_take(&store->queue.lock);
    uint64_t sequence = ++store->queue.sequence;
    progress_mark_due(&store->progress, sequence, false);
    lock_release(&locked);
    /* An owner that races with the commit makes more of them necessary. */
    for (int rounds = 0; rounds < 100; rounds++) {
        const int result = store_wait(store, sequence, TIME_NEVER, error);
        const struct progress_marks marks = progress_read(&store->progress);
        if (result < 0 || marks.requeued <= marks.committed)
            return result;
        sequence = marks.requeued;
    }
    error_describe(error, ERROR_OVERTAKEN,
                   "another program keeps writing over the saves; they stay queued, so stop it and "
                   "run 'entryfs sync'");
    return error_in_file(error, store->info.path);
}
