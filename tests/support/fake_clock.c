#include "support/fake_clock.h"

#include "base/clock.h"

__typeof__(clock_now) __wrap_clock_now, __real_clock_now;
__typeof__(clock_monotonic) __wrap_clock_monotonic, __real_clock_monotonic;
__typeof__(clock_sleep) __wrap_clock_sleep, __real_clock_sleep;
__typeof__(clock_wait) __wrap_clock_wait, __real_clock_wait;

/* How far each clock is ahead of the real one. */
static _Atomic int64_t day_lead, monotonic_lead;
static _Atomic bool skips_sleeps;

void fake_clock_advance(int64_t duration)
{
    day_lead += duration;
    monotonic_lead += duration;
}

void fake_clock_jump(int64_t distance)
{
    day_lead += distance;
}

void fake_clock_skip_sleeps(void)
{
    skips_sleeps = true;
}

void fake_clock_reset(void)
{
    day_lead = monotonic_lead = 0;
    skips_sleeps = false;
}

int64_t __wrap_clock_now(void)
{
    return __real_clock_now() + day_lead;
}

int64_t __wrap_clock_monotonic(void)
{
    return __real_clock_monotonic() + monotonic_lead;
}

void __wrap_clock_sleep(int64_t duration)
{
    if (skips_sleeps)
        monotonic_lead += duration;
    else
        __real_clock_sleep(duration);
}

bool __wrap_clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    return __real_clock_wait(condition, mutex,
                             deadline == TIME_NEVER ? deadline : deadline - monotonic_lead);
}
