/*
 * Mutexes with a rank. A thread takes them in the order of their ranks, which rules out deadlock.
 * Test builds assert that order, and functions assert the locks that they need.
 *
 *     CLEANUP(lock_release) struct lock *locked = lock_take(&lock);
 */
#pragma once

#include "base/memory.h"

#include <assert.h>
#include <pthread.h>
#include <stdint.h>

enum lock_rank {
    RANK_COMMIT,   /* the backend: one commit, reload or snapshot at a time */
    RANK_FS,       /* nodes, handles and drafts */
    RANK_QUEUE,    /* state.db, and the right to change the index; held across a save's sync */
    RANK_INDEX,    /* the entries in memory; never held across I/O */
    RANK_PROGRESS, /* how far the committer has come; never held across I/O */
};

struct lock {
    pthread_mutex_t mutex;
    enum lock_rank rank;
    bool is_slow;              /* waiting for it and holding it are slow work (slow.h) */
    pthread_mutex_t turnstile; /* held by the thread whose turn is next */
};

#define LOCK_OF_RANK(rank)                                                                         \
    ((struct lock){PTHREAD_MUTEX_INITIALIZER, (rank), false, PTHREAD_MUTEX_INITIALIZER})
#define SLOW_LOCK_OF_RANK(rank)                                                                    \
    ((struct lock){PTHREAD_MUTEX_INITIALIZER, (rank), true, PTHREAD_MUTEX_INITIALIZER})

struct lock *lock_take(struct lock *lock);
/*
 * The same, but never ahead of a thread that is waiting. A loop that takes a lock again and again
 * needs this, or it would have the lock back before that thread had woken up.
 */
struct lock *lock_take_in_turn(struct lock *lock);
/* Null if that takes longer than `patience`. Since it gives up, it may be taken out of order. */
struct lock *lock_try(struct lock *lock, int64_t patience);
/* Accepts null, and nulls the variable. */
void lock_release(struct lock **lock);
/* Whether this thread holds a lock of that rank. For assertions. */
bool lock_is_held(enum lock_rank rank);
