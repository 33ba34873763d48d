#include "base/lock.h"

#include "base/slow.h"
#include "base/time.h"

static _Thread_local unsigned ranks_held; /* a bit for each */
static _Thread_local const struct slow_hook *slow_hook;
static _Thread_local unsigned slow_depth;
/* From before the queue's lock is taken until it and all later ones are released. */
static _Thread_local bool is_slow_for_queue;

static struct lock *lock_acquire(struct lock *lock, bool may_go_first)
{
    assert(ranks_held >> lock->rank == 0);
    if (lock->rank == RANK_QUEUE) {
        slow_begin();
        is_slow_for_queue = true;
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
    if (is_slow_for_queue && ranks_held >> RANK_QUEUE == 0) {
        is_slow_for_queue = false;
        slow_end();
    }
}

bool lock_is_held(enum lock_rank rank)
{
    return ranks_held & (1U << rank);
}

void slow_set_hook(const struct slow_hook *hook)
{
    assert(slow_depth == 0);
    slow_hook = hook;
}

void slow_begin(void)
{
    if (slow_depth++ == 0 && slow_hook)
        slow_hook->begin(slow_hook->context);
}

void slow_end(void)
{
    assert(slow_depth > 0);
    if (--slow_depth == 0 && slow_hook)
        slow_hook->end(slow_hook->context);
}
