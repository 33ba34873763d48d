#include "fs/commit_wait.h"

#include "base/clock.h"
#include "store/sync.h"

#include <stdlib.h>

#define BRIEF_WAIT (2 * SECOND)
/*
 * No wait ends early before it is this old. The kernel reports harmless signals too, such as
 * SIGCHLD, and those should not fail a save whose commit is about to succeed.
 */
#define SHORTEST_WAIT (500 * MILLISECOND)

struct commit_wait {
    struct work_item item;
    struct commit_waits *waits;
    struct commit_wait *next;
    fuse_req_t fuse; /* null once it is answered */
    uint64_t sequence;
    int64_t began;
    bool is_brief;
    bool is_interrupted;
    /*
     * It began just as another gave up. The kernel lets one rename or removal into a directory at a
     * time, so this one may already have waited in the kernel for as long as that one did here.
     */
    bool follows_failure;
};

static void wait_reply(fuse_req_t fuse, bool is_brief, int result)
{
    /*
     * Most of the store's errors become EIO, since they would mislead a program. ENOSYS from flush
     * or fsync would even make the kernel stop sending those.
     */
    const bool is_plain = result == 0 || result == -ENOSPC || result == -EDQUOT ||
                          result == -EROFS || result == -EINTR || result == -ENOMEM;
    /* The save is in the journal, so it has succeeded even if a brief wait for its commit fails. */
    fuse_reply_err(fuse, is_brief ? 0 : is_plain ? -result : EIO);
}

/* Replies, unless that has been done, and takes the wait out of the list. */
static void wait_end(struct commit_wait *wait, int result)
{
    struct commit_waits *const waits = wait->waits;
    const int64_t now = clock_monotonic();
    pthread_mutex_lock(&waits->mutex);
    fuse_req_t fuse = TAKE(wait->fuse);
    if (fuse && result < 0 && !wait->is_brief && now - wait->began > BRIEF_WAIT)
        waits->last_given_up = now;
    pthread_mutex_unlock(&waits->mutex);
    if (fuse)
        wait_reply(fuse, wait->is_brief, result);

    pthread_mutex_lock(&waits->mutex);
    struct commit_wait **link = &waits->first;
    while (*link != wait)
        link = &(*link)->next;
    *link = wait->next;
    pthread_cond_signal(&waits->has_ended);
    pthread_mutex_unlock(&waits->mutex);
}

static void wait_run(struct work_item *item)
{
    struct commit_wait *const wait = (struct commit_wait *)item;
    struct store *const store = wait->waits->store;
    const int64_t deadline = wait->is_brief ? wait->began + BRIEF_WAIT : TIME_NEVER;
    struct error error = {0};
    wait_end(wait, wait->sequence ? store_wait(store, wait->sequence, deadline, &error)
                                  : store_sync(store, &error));
}

static void *wait_thread_run(void *wait)
{
    wait_run(wait);
    free(wait);
    return NULL;
}

static void on_interrupt(fuse_req_t fuse, void *context)
{
    struct commit_waits *const waits = context;
    pthread_mutex_lock(&waits->mutex);
    for (struct commit_wait *wait = waits->first; wait; wait = wait->next)
        wait->is_interrupted |= wait->fuse == fuse;
    pthread_mutex_unlock(&waits->mutex);
}

/* Without memory, replies and returns null. */
static struct commit_wait *wait_new(struct commit_waits *waits, fuse_req_t fuse, uint64_t sequence,
                                    bool is_brief)
{
    struct commit_wait *const wait = malloc(sizeof *wait);
    if (!wait) {
        wait_reply(fuse, is_brief, -ENOMEM);
        return NULL;
    }
    const int64_t now = clock_monotonic();
    pthread_mutex_lock(&waits->mutex);
    *wait = (struct commit_wait){.item.run = wait_run,
                                 .waits = waits,
                                 .next = waits->first,
                                 .fuse = fuse,
                                 .sequence = sequence,
                                 .began = now,
                                 .is_brief = is_brief,
                                 .follows_failure = !is_brief && waits->last_given_up != 0 &&
                                                    now - waits->last_given_up < SHORTEST_WAIT};
    waits->first = wait;
    pthread_mutex_unlock(&waits->mutex);
    fuse_req_interrupt_func(fuse, on_interrupt, waits);
    return wait;
}

void commit_wait_briefly(struct commit_waits *waits, fuse_req_t fuse, uint64_t sequence)
{
    struct commit_wait *const wait = wait_new(waits, fuse, sequence, true);
    if (wait)
        work_queue_push(&waits->brief, &wait->item);
}

void commit_wait_fully(struct commit_waits *waits, fuse_req_t fuse, uint64_t sequence)
{
    struct commit_wait *const wait = wait_new(waits, fuse, sequence, false);
    if (!wait)
        return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_thread_run, wait) == 0) {
        pthread_detach(thread);
    } else {
        wait_end(wait, -ENOMEM);
        free(wait);
    }
}

/* The error with which a wait that is old enough ends early, or 0 if it goes on. */
static int wait_early_result(struct commit_wait *wait, int64_t now)
{
    if (wait->is_interrupted)
        return -EINTR;
    struct store_status status;
    store_status(wait->waits->store, &status);
    wait->follows_failure = false;
    if (status.fault.code < 0)
        wait->waits->last_given_up = now;
    return status.fault.code;
}

int64_t commit_waits_expire(struct commit_waits *waits, int64_t now)
{
    int64_t next = TIME_NEVER;
    pthread_mutex_lock(&waits->mutex);
    for (struct commit_wait *wait = waits->first; wait; wait = wait->next) {
        if (!wait->fuse || !(wait->is_interrupted || wait->follows_failure))
            continue;
        const int64_t due = wait->began + SHORTEST_WAIT;
        const int result = due <= now ? wait_early_result(wait, now) : 0;
        if (result < 0)
            wait_reply(TAKE(wait->fuse), wait->is_brief, result);
        if (due > now && due < next)
            next = due;
    }
    pthread_mutex_unlock(&waits->mutex);
    return next;
}

int commit_waits_start(struct commit_waits *waits, struct store *store)
{
    waits->store = store;
    pthread_mutex_init(&waits->mutex, NULL);
    pthread_cond_init(&waits->has_ended, NULL);
    return work_queue_start(&waits->brief);
}

void commit_waits_stop(struct commit_waits *waits)
{
    if (!waits->store)
        return;
    work_queue_stop(&waits->brief);
    pthread_mutex_lock(&waits->mutex);
    while (waits->first)
        pthread_cond_wait(&waits->has_ended, &waits->mutex);
    pthread_mutex_unlock(&waits->mutex);
}
