/* A line on the terminal that shows how far the work has come, once it has taken a second. */
#pragma once

#include "ops/meter.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

/* Start from {0}. */
struct progress {
    struct meter meter;

    FILE *stream; /* null unless the thread runs */
    pthread_t thread;
    pthread_mutex_t lock; /* guards `is_over` */
    pthread_cond_t ended;
    bool is_over;
};

/* A null `terminal` shows nothing. Print nothing else there until progress_stop. */
void progress_start(struct progress *progress, FILE *terminal, const char *stage);
/* Wipes the line. Stopping twice is safe. */
void progress_stop(struct progress *progress);
