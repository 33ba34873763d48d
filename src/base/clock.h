/*
 * The seam for the clock: all reading of the time and all timed waiting.
 *
 * clock.c holds nothing else, so that tests can put their own functions in between with the
 * linker's --wrap, and move time forward instead of sleeping.
 */
#pragma once

#include "base/time.h"

#include <pthread.h>

int64_t clock_now(void);
/* For durations and deadlines: unaffected when the clock is set. */
int64_t clock_monotonic(void);
void clock_sleep(int64_t duration);

/* Prepares a condition variable for clock_wait. */
void clock_condition_init(pthread_cond_t *condition);
/* `deadline` is a monotonic time, or TIME_NEVER. False once it has passed. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);
