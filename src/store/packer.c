#include "store/packer.h"

#include "base/clock.h"
#include "state/history/retention.h"
#include "state/history/upkeep.h"
#include "store/store_struct.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

/* It works only once no entry has changed for QUIET_TIME, or a run has waited DELAY_MAX. */
#define QUIET_TIME (200 * MILLISECOND)
#define DELAY_MAX (5 * SECOND)
#define TURN_TIME MILLISECOND
#define CLOSING_TIME (3 * SECOND)

struct packer {
    struct store *store;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the next two flags; nothing is locked under it */
    pthread_cond_t woken;
    bool is_due; /* the history has grown since the last run began */
    bool is_idle;
    atomic_bool is_stopping;
};

/* One upkeep, and its lease on state.db. Times are monotonic. */
struct run {
    struct store *store;
    struct packer *packer; /* null on the caller's thread */
    int64_t deadline;
    int64_t patience;   /* how much longer it may wait for saves to pause */
    int64_t last_event; /* in the change log, at the last look; -1 before the first */
    int64_t turn_began;
    struct error error;
};

static void pause_take(struct packer *packer)
{
    const int64_t until = clock_monotonic() + QUIET_TIME;
    pthread_mutex_lock(&packer->mutex);
    while (!packer->is_stopping && clock_wait(&packer->woken, &packer->mutex, until)) {
    }
    pthread_mutex_unlock(&packer->mutex);
}

/* Call it under the queue's lock, which it gives up while it waits. */
static void quiet_await(struct run *run)
{
    struct queue *const queue = &run->store->queue;
    while (run->last_event != queue->recorder.last_event && !run->packer->is_stopping &&
           run->patience > 0) {
        run->last_event = queue->recorder.last_event;
        run->patience -= QUIET_TIME;
        lock_release(&(struct lock *){&queue->lock});
        pause_take(run->packer);
        lock_take_in_turn(&queue->lock);
    }
}

static void run_release(void *context)
{
    struct run *const run = context;
    (void)queue_end(&run->store->queue, &run->error);
}

static void run_acquire(void *context)
{
    struct run *const run = context;
    struct state_db *const db = run->store->queue.db;
    lock_take_in_turn(&run->store->queue.lock);
    if (run->packer)
        quiet_await(run);
    state_db_begin(db, STATE_DB_LAZY);
    run->turn_began = clock_monotonic();
    if (run->turn_began > run->deadline || (run->packer && run->packer->is_stopping))
        error_describe(&run->error, -ECANCELED, "the store is being closed");
    if (run->error.code < 0)
        state_db_fail(db, &run->error);
}

static void run_yield(void *context)
{
    struct run *const run = context;
    if (run->error.code < 0 || clock_monotonic() - run->turn_began < TURN_TIME)
        return;
    run_release(run);
    run_acquire(run);
}

static int run_upkeep(struct run *run, int64_t size_max)
{
    struct queue *const queue = &run->store->queue;
    const struct lease lease = {run_release, run_acquire, run_yield, run};
    run_acquire(run);
    const bool has_shrunk = history_upkeep(queue->db, &lease, size_max);
    run_release(run);
    CLEANUP(lock_release) struct lock *locked = lock_take_in_turn(&queue->lock);
    if (run->error.code == -ECANCELED)
        history_mark_all(queue->db);
    else if (run->error.code == 0 && has_shrunk)
        (void)state_db_empty_log(queue->db, &run->error);
    return run->error.code;
}

int packer_run(struct store *store, int64_t size_max, int64_t deadline, struct error *error)
{
    struct run run = {.store = store, .deadline = deadline};
    if (run_upkeep(&run, size_max) < 0)
        *error = run.error;
    return run.error.code;
}

void packer_finish(struct store *store)
{
    if (store->info.is_writable && history_needs_upkeep(store->queue.db))
        (void)packer_run(store, SURPLUS_SIZE_MAX, clock_monotonic() + CLOSING_TIME,
                         &(struct error){0});
}

static void growth_note(void *context)
{
    struct packer *const packer = context;
    pthread_mutex_lock(&packer->mutex);
    packer->is_due = true;
    if (packer->is_idle)
        pthread_cond_signal(&packer->woken);
    pthread_mutex_unlock(&packer->mutex);
}

/* Returns false when it is to stop. */
static bool work_await(struct packer *packer)
{
    pthread_mutex_lock(&packer->mutex);
    packer->is_idle = true;
    while (!packer->is_due && !packer->is_stopping)
        clock_wait(&packer->woken, &packer->mutex, TIME_NEVER);
    packer->is_idle = packer->is_due = false;
    pthread_mutex_unlock(&packer->mutex);
    return !packer->is_stopping;
}

static void *packer_loop(void *context)
{
    struct packer *const packer = context;
    for (int logged = 0; work_await(packer);) {
        struct run run = {.store = packer->store,
                          .packer = packer,
                          .deadline = TIME_NEVER,
                          .patience = DELAY_MAX,
                          .last_event = -1};
        const int result = run_upkeep(&run, SURPLUS_SIZE_MAX);
        if (result < 0 && result != -ECANCELED && result != logged)
            store_log(packer->store, LOG_NOTICE,
                      "the history is whole, but cannot be packed for now: %s", run.error.message);
        logged = result;
        malloc_trim(0);
    }
    return NULL;
}

static void watch_set(struct store *store, struct packer *packer)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    history_watch(store->queue.db, packer ? growth_note : NULL, packer);
    if (packer)
        history_mark_all(store->queue.db);
}

static void packer_free(struct store *store)
{
    watch_set(store, NULL);
    pthread_cond_destroy(&store->packer->woken);
    free(TAKE(store->packer));
}

int packer_start(struct store *store, struct error *error)
{
    if (!store->info.is_writable)
        return 0;
    struct packer *const packer = store->packer = malloc(sizeof *packer);
    if (!packer)
        return error_no_memory(error);
    *packer = (struct packer){.store = store, .mutex = PTHREAD_MUTEX_INITIALIZER};
    clock_condition_init(&packer->woken);
    watch_set(store, packer);
    const int result = -pthread_create(&packer->thread, NULL, packer_loop, packer);
    if (result == 0)
        return 0;
    packer_free(store);
    return error_system(error, result, "start the packer", NULL);
}

void packer_stop(struct store *store)
{
    struct packer *const packer = store->packer;
    if (!packer)
        return;
    pthread_mutex_lock(&packer->mutex);
    packer->is_stopping = true;
    pthread_cond_signal(&packer->woken);
    pthread_mutex_unlock(&packer->mutex);
    pthread_join(packer->thread, NULL);
    packer_free(store);
}
