/* Spreading one computation over the cores that this process may use. */
#pragma once

#include <stddef.h>

#define PARALLEL_MAX 8

/* The number of usable cores, from 1 to PARALLEL_MAX. */
size_t parallel_cores(void);

/*
 * Calls `run` on each of the `count` tasks in the array `tasks`, whose elements have `size` bytes,
 * and returns when all are done. `count` is at most PARALLEL_MAX. This cannot fail: the caller's
 * thread runs the first task, and any other for which no thread could be started.
 */
void parallel_run(void *(*run)(void *task), void *tasks, size_t count, size_t size);
