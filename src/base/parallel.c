/* Counting cores by the affinity mask, and starting and joining one thread for each task. */
#include "base/parallel.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

size_t parallel_cores(void)
{
    cpu_set_t allowed;
    const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return count < PARALLEL_MAX ? (size_t)count : PARALLEL_MAX;
}

void parallel_run(void *(*run)(void *task), void *tasks, size_t count, size_t size)
{
    assert(count <= PARALLEL_MAX);
    pthread_t threads[PARALLEL_MAX];
    bool is_started[PARALLEL_MAX] = {false};
    for (size_t i = 1; i < count; i++)
        is_started[i] = pthread_create(&threads[i], NULL, run, (char *)tasks + i * size) == 0;
    for (size_t i = 0; i < count; i++) {
        if (is_started[i])
            pthread_join(threads[i], NULL);
        else
            run((char *)tasks + i * size);
    }
}
