#include "support/fake_clock.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLICE_MAX (5 * MILLISECOND)

__typeof__(clock_now) __wrap_clock_now, __real_clock_now;
__typeof__(clock_monotonic) __wrap_clock_monotonic, __real_clock_monotonic;
__typeof__(clock_sleep) __wrap_clock_sleep, __real_clock_sleep;
__typeof__(clock_wait) __wrap_clock_wait, __real_clock_wait;

/* In memory that the test shares with its children, and with a daemon that is given `path`. */
static struct {
    _Atomic int64_t stopped_at; /* the real time of day at fake_clock_stop, or 0 */
    _Atomic int64_t day_lead;
    _Atomic int64_t monotonic_lead;
    _Atomic bool skips_sleeps;
} * shared;
static char path[64];

__attribute__((constructor)) static void fake_clock_map(void)
{
    const char *const given = getenv(FAKE_CLOCK_VARIABLE);
    const int fd = given ? open(given, O_RDWR | O_CLOEXEC) : memfd_create("clock", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, sizeof *shared) < 0 ||
        (shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
            MAP_FAILED) {
        perror("cannot map the fake clock");
        abort();
    }
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
}

const char *fake_clock_path(void)
{
    return path;
}

void fake_clock_advance(int64_t duration)
{
    shared->day_lead += duration;
    shared->monotonic_lead += duration;
}

void fake_clock_jump(int64_t distance)
{
    shared->day_lead += distance;
}

void fake_clock_stop(void)
{
    shared->stopped_at = __real_clock_now();
}

void fake_clock_skip_sleeps(void)
{
    shared->skips_sleeps = true;
}

void fake_clock_reset(void)
{
    shared->stopped_at = shared->day_lead = shared->monotonic_lead = 0;
    shared->skips_sleeps = false;
}

int64_t fake_clock_slice(int64_t deadline)
{
    const int64_t left = deadline - clock_monotonic();
    return left < 0 ? 0 : left < SLICE_MAX ? left : SLICE_MAX;
}

int64_t __wrap_clock_now(void)
{
    const int64_t stopped_at = shared->stopped_at;
    return (stopped_at ? stopped_at : __real_clock_now()) + shared->day_lead;
}

int64_t __wrap_clock_monotonic(void)
{
    return __real_clock_monotonic() + shared->monotonic_lead;
}

void __wrap_clock_sleep(int64_t duration)
{
    if (shared->skips_sleeps)
        fake_clock_advance(duration);
    else
        __real_clock_sleep(duration);
}

/* It wakes early to look at the clock. Callers cannot tell that from any other spurious wakeup. */
bool __wrap_clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    if (deadline == TIME_NEVER)
        return __real_clock_wait(condition, mutex, deadline);
    const int64_t until = __real_clock_monotonic() + fake_clock_slice(deadline);
    return __real_clock_wait(condition, mutex, until) || clock_monotonic() < deadline;
}
