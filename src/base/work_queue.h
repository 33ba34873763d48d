/* A thread that runs work items one after another, so that whoever queues them need not wait. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The first member of a structure from malloc. The queue frees it after `run`. */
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
    uint64_t pushed;
    uint64_t done;
    bool is_stopping;
};

/* Returns a negative errno. */
int work_queue_start(struct work_queue *queue);
/* Takes the item. After work_queue_stop, frees it without running it. */
void work_queue_push(struct work_queue *queue, struct work_item *item);
/* Waits until the items that were pushed so far have run. */
void work_queue_drain(struct work_queue *queue);
bool work_queue_is_idle(struct work_queue *queue);
/* Runs what is left, and ends the thread. */
void work_queue_stop(struct work_queue *queue);
