/* The thread that commits when it is time, takes in outside changes, and does the chores. */
#include "base/clock.h"
#include "store/backfill.h"
#include "store/commit/deferred_delete.h"
#include "store/commit/policy.h"
#include "store/commit/tidy.h"
#include "store/packer.h"
#include "store/store_struct.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* A failed commit that cost more than this is followed by a cooldown, like one that succeeded. */
#define CHEAP_FAILURE (50 * MILLISECOND)
/* Nanoseconds, until a commit has been timed. */
#define GUESSED_COST_PER_BYTE 2
#define RETRY_FIRST (2 * MILLISECOND)
#define RETRY_MAX SECOND
#define POLL_INTERVAL (200 * MILLISECOND)
/* Lets a command that waits for the commit lock have it, which an unlock alone does not. */
#define BACKFILL_PAUSE MILLISECOND
#define TIDY_INTERVAL (10 * SECOND)

/* The thread's own. All times are monotonic. */
struct committer {
    struct store *store;
    pthread_t thread;
    int watch; /* the backend's descriptor */
    struct commit_policy policy;
    int64_t retry; /* after a fault */
    int64_t backoff;
    int64_t tidy;
    int logged; /* the code of the fault that was last logged, while it lasts */
    bool needs_backfill;
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* When to begin a commit that nobody waits for. */
static int64_t commit_time(struct committer *committer)
{
    struct store *const store = committer->store;
    const struct commits *const commits = &store->commits;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    const struct backlog backlog = {
        store->queue.sequence,
        backlog_is_past_limit(store->queue.size.changes, store->queue.size.bytes),
        commits->cost > 0 ? commits->cost : (int64_t)commits->backend->size * GUESSED_COST_PER_BYTE,
        /* While commits fail, more of them would free nothing. */
        committer->retry == TIME_NEVER &&
            backlog_is_oversized(store->queue.size.bytes, commits->backend->size)};
    return commit_policy_next(&committer->policy, clock_monotonic(), &backlog);
}

/* Sets the time of the next attempt, and logs when a fault begins and ends. */
static void fault_note(struct committer *committer, const struct error *error, int64_t since)
{
    if (error->code == 0) {
        if (committer->logged < 0)
            store_log(committer->store, LOG_NOTICE, "the store file is in order again");
        committer->logged = 0;
        committer->backoff = 0;
        committer->retry = TIME_NEVER;
        return;
    }
    const int64_t now = clock_monotonic();
    const bool is_passing = backend_error_is_passing(error->code);
    committer->backoff = earlier(committer->backoff * 3 / 2 + RETRY_FIRST,
                                 is_passing ? POLL_INTERVAL / 2 : RETRY_MAX);
    committer->retry = now + committer->backoff;
    if (is_passing ? committer->logged == 0 && now - since > FAULT_GRACE
                   : committer->logged != error->code) {
        log_error(&committer->store->options.logger, error);
        committer->logged = error->code;
    }
}

/* Reads outside changes, and commits if it is time. Returns when it is next time. */
static int64_t round_run(struct committer *committer)
{
    struct store *const store = committer->store;
    struct progress_marks marks = progress_begin_round(&store->progress);
    const bool is_awaited =
        marks.wanted > marks.committed && (marks.status.fault.code == 0 || marks.is_urgent);
    const int64_t began = clock_monotonic();
    const bool was_needed = commit_is_needed(store);
    const bool commits = was_needed && (is_awaited || began >= commit_time(committer));
    struct error error = {0};
    const int result = commits ? commit_queue(store, &error) : commit_refresh(store, &error);
    if (result == 0)
        error.code = 0;
    /* That the file reads well says nothing about a commit that failed. */
    if (!commits && result == 0 && was_needed)
        error = marks.status.fault;
    progress_end_round(&store->progress, &error);
    marks = progress_read(&store->progress);
    if (commits || result < 0 || error.code == 0)
        fault_note(committer, &error, marks.fault_since);
    const int64_t cost = store->commits.cost;
    if (commits && result < 0 && cost < CHEAP_FAILURE)
        commit_policy_note_failure(&committer->policy, clock_monotonic() + committer->backoff);
    else if (commits)
        commit_policy_note_commit(&committer->policy, began, clock_monotonic(), cost);
    if (!commit_is_needed(store))
        return committer->retry;
    const int64_t next = commit_time(committer);
    if (result < 0 && !commits)
        return committer->retry > next ? committer->retry : next;
    return error.code == 0 && marks.wanted > marks.committed ? 0 : next;
}

/* What can wait until the store is quiet. Returns when to come back. */
static int64_t chores_run(struct committer *committer)
{
    struct store *const store = committer->store;
    struct backend *const backend = store->commits.backend;
    const int64_t now = clock_monotonic();
    const bool is_well = committer->retry == TIME_NEVER;
    if (is_well && now >= backend->expires) {
        backend->class->expire(backend);
        committer->tidy = now;
    }
    if (store->commits.must_tidy && committer->tidy == TIME_NEVER)
        committer->tidy = now + TIDY_INTERVAL;
    if (now >= committer->tidy) {
        commit_tidy(store);
        malloc_trim(0);
        committer->tidy = TIME_NEVER;
    }
    committer->needs_backfill = committer->needs_backfill && backfill_run(store);
    if (committer->needs_backfill)
        return clock_monotonic() + BACKFILL_PAUSE;
    return earlier(is_well ? backend->expires : TIME_NEVER, committer->tidy);
}

static void events_wait(const struct committer *committer, int64_t until)
{
    if (committer->watch < 0)
        until = earlier(until, clock_monotonic() + POLL_INTERVAL);
    const int wake = committer->store->progress.wake;
    const struct timespec timeout = time_to_timespec(until - earlier(until, clock_monotonic()));
    struct pollfd events[] = {{wake, POLLIN, 0}, {committer->watch, POLLIN, 0}};
    if (ppoll(events, COUNT_OF(events), until == TIME_NEVER ? NULL : &timeout, NULL) > 0)
        (void)eventfd_read(wake, &(eventfd_t){0});
}

static void *committer_run(void *context)
{
    struct committer *const committer = context;
    struct store *const store = committer->store;
    while (!progress_read(&store->progress).is_stopping) {
        const int64_t oldest =
            deferred_deletes_end(store, clock_monotonic() - DEFERRED_DELETE_TIME);
        struct lock *locked = lock_take(&store->commits.lock);
        store->commits.backend->class->drain(store->commits.backend);
        int64_t next = round_run(committer);
        next = earlier(next, chores_run(committer));
        next = earlier(next, store->commits.backend->recheck);
        lock_release(&locked);
        if (oldest != TIME_NEVER)
            next = earlier(next, oldest + DEFERRED_DELETE_TIME + 1);
        events_wait(committer, next);
    }
    return NULL;
}

int store_start(struct store *store, const struct store_listener *listener, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    store->committer = malloc(sizeof *store->committer);
    if (!store->committer)
        return error_no_memory(error);
    *store->committer = (struct committer){.store = store,
                                           .watch = backend->class->watch(backend),
                                           .retry = TIME_NEVER,
                                           .tidy = TIME_NEVER,
                                           .needs_backfill = true};
    if (store->committer->watch < 0)
        store_log(store, LOG_NOTICE, "inotify is not available; looking for changes by the clock");
    if (listener)
        store->listener = *listener;
    store->progress.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const int result = store->progress.wake < 0 ? -errno
                                                : -pthread_create(&store->committer->thread, NULL,
                                                                  committer_run, store->committer);
    if (result == 0)
        return packer_start(store, error);
    fd_close(&store->progress.wake);
    free(TAKE(store->committer));
    return error_system(error, result, "start the committer", NULL);
}

void store_stop(struct store *store)
{
    packer_stop(store);
    if (!store->committer)
        return;
    struct lock *locked = lock_take(&store->progress.lock);
    store->progress.marks.is_stopping = true;
    lock_release(&locked);
    progress_wake(&store->progress);
    pthread_join(store->committer->thread, NULL);
    fd_close(&store->progress.wake);
    free(TAKE(store->committer));
    store->listener = (struct store_listener){0};
}
