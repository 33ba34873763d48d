#include "base/lock/lock.h"

#include "base/lock/slow.h"
#include "base/time.h"

static _Thread_local unsigned ranks_held; /* a bit for each */
static _Thread_local unsigned ranks_slow; /* those of them that count as slow work */

static struct lock *lock_acquire(struct lock *lock, bool may_go_first)
{
    assert(ranks_held >> lock->rank == 0);
    /* Ending slow work takes the fs lock, so it must also wait for locks taken meanwhile. */
    if (lock->is_slow || ranks_slow) {
        slow_begin();
        ranks_slow |= 1U << lock->rank;
    }
    if (!may_go_first || pthread_mutex_trylock(&lock->mutex) != 0) {
        pthread_mutex_lock(&lock->turnstile);
        pthread_mutex_lock(&lock->mutex);
        pthread_mutex_unlock(&lock->turnstile);
    }
    ranks_held |= 1U << lock->rank;
    return lock;
}

struct lock *lock_take(struct lock *lock)
{
    return lock_acquire(lock, true);
}

struct lock *lock_take_in_turn(struct lock *lock)
{
    return lock_acquire(lock, false);
}

struct lock *lock_try(struct lock *lock, int64_t patience)
{
    assert(!lock->is_slow); /* since this marks no slow work */
    /* The deadline is the kernel's to compare, so it does not come from the clock seam. */
    struct timespec until = {0};
    clock_gettime(CLOCK_REALTIME, &until);
    until = time_to_timespec(time_from_timespec(until) + patience);
    if (pthread_mutex_timedlock(&lock->mutex, &until) != 0)
        return NULL;
    ranks_held |= 1U << lock->rank;
    return lock;
}

void lock_release(struct lock **lock)
{
    struct lock *const held = TAKE(*lock);
    if (!held)
        return;
    const unsigned bit = 1U << held->rank;
    ranks_held &= ~bit;
    pthread_mutex_unlock(&held->mutex);
    if (ranks_slow & bit) {
        ranks_slow &= ~bit;
        slow_end();
    }
}

bool lock_is_held(enum lock_rank rank)
{
    return ranks_held & (1U << rank);
}
