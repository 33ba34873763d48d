/* Makes the daemon's waits for events time out by the fake clock. Only that build links this. */
#include "base/clock.h"
#include "support/fake_clock.h"

#include <poll.h>
#include <signal.h>

__typeof__(poll) __wrap_poll;
__typeof__(ppoll) __wrap_ppoll, __real_ppoll;

int __wrap_ppoll(struct pollfd *events, nfds_t count, const struct timespec *timeout,
                 const sigset_t *signals)
{
    if (!timeout)
        return __real_ppoll(events, count, NULL, signals);
    const int64_t deadline = clock_monotonic() + time_from_timespec(*timeout);
    int ready = 0;
    do {
        const struct timespec slice = time_to_timespec(fake_clock_slice(deadline));
        ready = __real_ppoll(events, count, &slice, signals);
    } while (ready == 0 && clock_monotonic() < deadline);
    return ready;
}

int __wrap_poll(struct pollfd *events, nfds_t count, int milliseconds)
{
    const struct timespec timeout = time_to_timespec(milliseconds * MILLISECOND);
    return __wrap_ppoll(events, count, milliseconds < 0 ? NULL : &timeout, NULL);
}
