#include "base/clock.h"

#include <errno.h>

static int64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time_from_timespec(time);
}

int64_t clock_now(void)
{
    return clock_read(CLOCK_REALTIME);
}

int64_t clock_monotonic(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

void clock_sleep(int64_t duration)
{
    struct timespec left = time_to_timespec(duration);
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}

void clock_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    if (deadline == TIME_NEVER)
        return pthread_cond_wait(condition, mutex) == 0;
    const struct timespec until = time_to_timespec(deadline);
    return pthread_cond_timedwait(condition, mutex, &until) == 0;
}
