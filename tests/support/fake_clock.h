/*
 * A clock that a test can move. The linker puts it in front of every function of base/clock.h, in
 * the tests and in a second build of the program (mount.has_fake_clock in support/mount.h).
 *
 * In each scratch test it starts out as the real clock. The kernel stamps files by the real clock
 * always, so to make a commit older than a later write to the store, set the clock back before the
 * commit and advance it afterwards.
 */
#pragma once

#include <stdint.h>

/* Lets time pass at once, on the time of day and on the monotonic clock. */
void fake_clock_advance(int64_t duration);
/* Moves only the time of day, in either direction, as setting the machine's clock does. */
void fake_clock_jump(int64_t distance);
/* From now on the time of day stands still unless it is moved, however slowly the test runs. */
void fake_clock_stop(void);
/* From now on, clock_sleep returns at once and advances the clock instead. */
void fake_clock_skip_sleeps(void);
/* Back to the real clock. The scratch teardown calls this. */
void fake_clock_reset(void);

/* A process that starts with this variable set to fake_clock_path() has the test's clock. */
#define FAKE_CLOCK_VARIABLE "ENTRYFS_TEST_CLOCK"
const char *fake_clock_path(void);

/* How much of the time until `deadline` to wait for real, before looking at the clock again. */
int64_t fake_clock_slice(int64_t deadline);
