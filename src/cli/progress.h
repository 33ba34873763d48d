/*
 * A line on standard error that shows a meter once the work has taken a second, if that is a
 * terminal. Start from {0}, and print nothing else before progress_yield or progress_stop.
 */
#pragma once

#include "cli/command.h"
#include "ops/meter.h"

#include <pthread.h>

struct progress {
    struct meter meter;

    FILE *stream; /* null unless the thread runs */
    pthread_t thread;
    pthread_mutex_t lock; /* guards `is_over` */
    pthread_cond_t ended;
    bool is_over;
};

void progress_start(struct progress *progress, const struct invocation *invocation,
                    const char *stage);
/* Call before printing results: it goes on only into a file, since a pipe may lead to a pager. */
void progress_yield(struct progress *progress, const struct invocation *invocation);
/* Wipes the line. Stopping twice is safe. */
void progress_stop(struct progress *progress);
