/* The thread that commits and watches, its pace, and waiting for it. */
#include "store/internal.h"

#include "base/clock.h"
#include "store/commit/policy.h"
#include "store/sync.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <syslog.h>
#include <unistd.h>

#define SMALL_STORE ((uint64_t)1 << 20)
/* A failed commit that cost more than this is followed by a rest, like one that succeeded. */
#define CHEAP_FAILURE (50 * MILLISECOND)
/* Nanoseconds, until a commit has been timed. */
#define GUESSED_COST_PER_BYTE 2
#define RETRY_FIRST (2 * MILLISECOND)
#define RETRY_MAX SECOND
/* A fault that has lasted this long is logged, and saves no longer wait for it to pass. */
#define FAULT_GRACE SECOND
#define SYNC_PATIENCE (12 * SECOND)
#define POLL_INTERVAL (200 * MILLISECOND)
/* Lets a command that waits for commit_lock have it, which an unlock alone does not. */
#define CENSUS_PAUSE MILLISECOND
#define TIDY_INTERVAL (10 * SECOND)

/* The committer's own clockwork. All monotonic. */
struct schedule {
    struct commit_policy policy;
    int64_t retry; /* after a fault */
    int64_t backoff;
    int64_t tidy;
    int logged; /* the code of the fault that was last logged, while it lasts */
    bool has_census;
};

void store_wake(const struct store *store)
{
    if (store->wake >= 0)
        (void)eventfd_write(store->wake, 1);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void round_end(struct store *store, const struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    struct progress *const progress = &store->progress;
    if (error->code < 0 && progress->status.fault.code == 0)
        progress->fault_since = clock_monotonic();
    progress->status.fault = *error;
    progress->attempts_ended = progress->attempts;
    pthread_cond_broadcast(&store->progressed);
}

static struct progress progress_of(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    return store->progress;
}

static bool needs_commit(const struct store *store, const struct progress *progress)
{
    return store->info.is_writable &&
           (progress->due > progress->committed || store->must_write || store->envelope);
}

/* No unhurried commit begins before this. */
static int64_t rest_end(struct store *store, struct schedule *schedule)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    const struct backlog backlog = {
        store->sequence, backlog_is_past_limit(store->queued_changes, store->queued_bytes),
        store->commit_cost > 0 ? store->commit_cost
                               : (int64_t)store->fingerprint.size * GUESSED_COST_PER_BYTE};
    return commit_policy_next(&schedule->policy, clock_monotonic(), &backlog);
}

static void fault_note(const struct store *store, struct schedule *schedule,
                       const struct error *error, int64_t since)
{
    const int64_t now = clock_monotonic();
    if (error->code == 0) {
        if (schedule->logged < 0)
            store_log(store, LOG_NOTICE, "the store file is in order again");
        schedule->logged = 0;
        schedule->backoff = 0;
        schedule->retry = TIME_NEVER;
        return;
    }
    schedule->backoff = earlier(schedule->backoff * 3 / 2 + RETRY_FIRST,
                                fault_is_passing(error->code) ? POLL_INTERVAL / 2 : RETRY_MAX);
    schedule->retry = now + schedule->backoff;
    if (fault_is_passing(error->code) ? schedule->logged == 0 && now - since > FAULT_GRACE
                                      : schedule->logged != error->code) {
        store_log_error(store, error);
        schedule->logged = error->code;
    }
}

/* Reads outside changes, and commits if it is time. Returns when it is next time. */
static int64_t round_run(struct store *store, struct schedule *schedule)
{
    pthread_mutex_lock(&store->read_lock);
    store->progress.attempts++;
    struct progress progress = store->progress;
    store->progress.is_urgent = false;
    pthread_mutex_unlock(&store->read_lock);

    const bool is_awaited = progress.wanted > progress.committed &&
                            (progress.status.fault.code == 0 || progress.is_urgent);
    const int64_t began = clock_monotonic();
    const bool commits =
        needs_commit(store, &progress) && (is_awaited || began >= rest_end(store, schedule));
    struct error error = {0};
    const int result = commits ? store_commit(store, &error) : outside_refresh(store, &error);
    if (result == 0)
        error.code = 0;
    /* That the file reads well says nothing about a commit that failed. */
    if (!commits && result == 0 && needs_commit(store, &progress))
        error = progress.status.fault;
    round_end(store, &error);
    progress = progress_of(store);
    if (commits || result < 0 || error.code == 0)
        fault_note(store, schedule, &error, progress.fault_since);
    if (commits && result < 0 && store->commit_cost < CHEAP_FAILURE)
        commit_policy_note_failure(&schedule->policy, clock_monotonic() + schedule->backoff);
    else if (commits)
        commit_policy_note_commit(&schedule->policy, began, clock_monotonic(), store->commit_cost);
    if (!needs_commit(store, &progress))
        return schedule->retry;
    const int64_t rested = rest_end(store, schedule);
    if (result < 0 && !commits)
        return schedule->retry > rested ? schedule->retry : rested;
    return error.code == 0 && progress.wanted > progress.committed ? 0 : rested;
}

/* What can wait until the store is quiet. Returns when to come back. */
static int64_t chores_run(struct store *store, struct schedule *schedule)
{
    const int64_t now = clock_monotonic();
    struct outgoing *const outgoing = &store->outgoing;
    if (outgoing->image && now >= outgoing->expires && schedule->retry == TIME_NEVER) {
        outgoing_release(outgoing);
        store->must_tidy = true;
        schedule->tidy = now;
    }
    if (store->must_tidy && schedule->tidy == TIME_NEVER)
        schedule->tidy = now + TIDY_INTERVAL;
    if (now >= schedule->tidy) {
        store_tidy(store);
        malloc_trim(0);
        schedule->tidy = TIME_NEVER;
    }
    schedule->has_census = schedule->has_census && records_census(store);
    if (schedule->has_census)
        return clock_monotonic() + CENSUS_PAUSE;
    const bool expires = outgoing->image && schedule->retry == TIME_NEVER;
    return earlier(expires ? outgoing->expires : TIME_NEVER, schedule->tidy);
}

static void events_wait(const struct store *store, int64_t until)
{
    if (store->watch.fd < 0)
        until = earlier(until, clock_monotonic() + POLL_INTERVAL);
    const int64_t left = until - earlier(until, clock_monotonic());
    const struct timespec timeout = time_to_timespec(left);
    struct pollfd events[] = {{store->wake, POLLIN, 0}, {store->watch.fd, POLLIN, 0}};
    eventfd_t count = 0;
    if (ppoll(events, COUNT_OF(events), until == TIME_NEVER ? NULL : &timeout, NULL) > 0)
        (void)eventfd_read(store->wake, &count);
}

static void *committer_run(void *context)
{
    struct store *const store = context;
    struct schedule schedule = {.retry = TIME_NEVER, .tidy = TIME_NEVER, .has_census = true};
    while (!progress_of(store).is_stopping) {
        const int64_t began = store_end_lingering(store, clock_monotonic() - LINGER_TIME);
        pthread_mutex_lock(&store->commit_lock);
        /* Whatever else happens in this round, what woke it must not wake the next. */
        store->must_read |= watch_drain(&store->watch);
        int64_t next = round_run(store, &schedule);
        next = earlier(next, chores_run(store, &schedule));
        pthread_mutex_unlock(&store->commit_lock);
        events_wait(store, began == TIME_NEVER ? next : earlier(next, began + LINGER_TIME + 1));
    }
    return NULL;
}

int store_start(struct store *store, const struct store_listener *listener, struct error *error)
{
    store->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (store->wake < 0)
        return error_system(error, -errno, "start the committer", NULL);
    if (listener)
        store->listener = *listener;
    watch_init(&store->watch, store->info.path);
    if (store->watch.fd < 0)
        store_log(store, LOG_NOTICE, "inotify is not available; looking for changes by the clock");
    const int result = -pthread_create(&store->committer, NULL, committer_run, store);
    if (result == 0)
        return 0;
    fd_close(&store->wake);
    return error_system(error, result, "start the committer", NULL);
}

void store_stop(struct store *store)
{
    if (store->wake < 0)
        return;
    pthread_mutex_lock(&store->read_lock);
    store->progress.is_stopping = true;
    pthread_mutex_unlock(&store->read_lock);
    store_wake(store);
    pthread_join(store->committer, NULL);
    fd_close(&store->wake);
    store->listener = (struct store_listener){0};
}

bool store_is_small(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    return store->progress.status.file_size <= SMALL_STORE;
}

void store_refresh(struct store *store)
{
    /* Readers need not wait out a long commit. */
    const struct timespec until = time_to_timespec(clock_now() + FAULT_GRACE / 4);
    if (pthread_mutex_timedlock(&store->commit_lock, &until) != 0)
        return;
    CLEANUP(unlock) pthread_mutex_t *locked = &store->commit_lock;
    struct error error = {0};
    const int result = outside_refresh(store, &error);
    const struct progress progress = progress_of(store);
    if (result < 0 || !needs_commit(store, &progress))
        round_end(store, result < 0 ? &error : &(struct error){0});
    store_wake(store);
}

static void commit_here(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->commit_lock);
    struct error error = {0};
    pthread_mutex_lock(&store->read_lock);
    store->progress.attempts++;
    pthread_mutex_unlock(&store->read_lock);
    if (store_commit(store, &error) == 0)
        error.code = 0;
    round_end(store, &error);
    if (fault_is_passing(error.code))
        clock_sleep(10 * MILLISECOND);
}

/* With `insists`, only a fault that outlasts a fresh attempt and the deadline counts. */
static int progress_await(struct store *store, uint64_t ticket, int64_t deadline, bool insists,
                          struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    struct progress *const progress = &store->progress;
    const struct error *const fault = &progress->status.fault;
    const uint64_t attempts = progress->attempts;
    const bool needs_attempt = insists || store->wake < 0;
    const int64_t patience = clock_monotonic() + SYNC_PATIENCE;
    if (ticket > progress->committed && ticket > progress->wanted)
        progress->wanted = ticket;
    progress->is_urgent |= insists;
    if (ticket > progress->committed)
        store_wake(store);
    while (progress->committed < ticket) {
        const int64_t now = clock_monotonic();
        const bool is_lasting =
            insists ? now > patience : now - progress->fault_since > FAULT_GRACE;
        if (fault->code < 0 && (!needs_attempt || progress->attempts_ended > attempts) &&
            (!fault_is_passing(fault->code) || is_lasting)) {
            *error = *fault;
            return error->code;
        }
        if (now >= deadline)
            return error_set(error, -ETIMEDOUT, "the commit is taking long; the save is queued");
        if (store->wake >= 0) {
            clock_wait(&store->progressed, &store->read_lock, deadline);
        } else {
            pthread_mutex_unlock(&store->read_lock);
            commit_here(store);
            pthread_mutex_lock(&store->read_lock);
        }
    }
    return 0;
}

int store_wait(struct store *store, uint64_t ticket, int64_t deadline, struct error *error)
{
    return progress_await(store, ticket, deadline, deadline == TIME_NEVER, error);
}

int store_sync(struct store *store, struct error *error)
{
    if (!store->info.is_writable)
        return 0;
    store_end_lingering(store, TIME_NEVER);
    pthread_mutex_lock(&store->write_lock);
    pthread_mutex_lock(&store->read_lock);
    uint64_t ticket = store->progress.due = ++store->sequence;
    pthread_mutex_unlock(&store->read_lock);
    pthread_mutex_unlock(&store->write_lock);
    /* An owner that races with the commit makes more of them necessary. */
    for (int rounds = 0; rounds < 100; rounds++) {
        const int result = progress_await(store, ticket, TIME_NEVER, true, error);
        const struct progress progress = progress_of(store);
        if (result < 0 || progress.requeued <= progress.committed)
            return result;
        ticket = progress.requeued;
    }
    error_describe(error, ERROR_OVERTAKEN,
                   "another program keeps writing over the saves; they stay queued, so stop it and "
                   "run 'entryfs sync'");
    return error_in_file(error, store->info.path);
}
