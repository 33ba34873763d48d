#include "base/lock.h"

#include "base/time.h"

static _Thread_local unsigned ranks_held; /* a bit for each */

struct lock *lock_take(struct lock *lock)
{
    assert(ranks_held >> lock->rank == 0);
    pthread_mutex_lock(&lock->mutex);
    ranks_held |= 1U << lock->rank;
    return lock;
}

struct lock *lock_try(struct lock *lock, int64_t patience)
{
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
    ranks_held &= ~(1U << held->rank);
    pthread_mutex_unlock(&held->mutex);
}

bool lock_is_held(enum lock_rank rank)
{
    return ranks_held & (1U << rank);
}
