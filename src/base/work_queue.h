/* A thread that runs errands in order, so that the filesystem's thread never waits for them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The first member of something from malloc, which the courier frees after `run`. */
struct work_item {
    struct work_item *next;
    void (*run)(struct work_item *item);
};

/* Start from {0}. */
struct work_queue {
    pthread_t thread;
    bool is_started;

    pthread_mutex_t lock; /* guards the rest; no other lock is taken under it */
    pthread_cond_t has_work;
    pthread_cond_t has_done;
    struct work_item *first;
    struct work_item *last;
    uint64_t sent;
    uint64_t done;
    bool is_stopping;
};

/* Returns a negative errno. */
int work_queue_start(struct work_queue *queue);
/* After work_queue_stop, drops the errand. */
void work_queue_push(struct work_queue *queue, struct work_item *item);
/* Waits for the errands sent so far. */
void work_queue_drain(struct work_queue *queue);
bool work_queue_is_idle(struct work_queue *queue);
/* Runs what is left, and ends the thread. */
void work_queue_stop(struct work_queue *queue);
