/*
 * A clock that a test can move. The linker puts it in front of every function of base/clock.h.
 *
 * It runs with the real clock, at a distance that starts as 0 in each scratch test. The kernel
 * stamps files by the real clock, so to make a commit older than a later write to the store, set
 * the clock back before the commit and advance it afterwards.
 */
#pragma once

#include <stdint.h>

/* Lets time pass at once, on the time of day and on the monotonic clock. */
void fake_clock_advance(int64_t duration);
/* Moves only the time of day, in either direction, as setting the machine's clock does. */
void fake_clock_jump(int64_t distance);
/* From now on, clock_sleep returns at once and advances the monotonic clock instead. */
void fake_clock_skip_sleeps(void);
/* Back to the real clock. The scratch teardown calls this. */
void fake_clock_reset(void);
