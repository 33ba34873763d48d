/* A thread that runs errands in order, so that the filesystem's thread never waits for them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The first member of something from malloc, which the courier frees after `run`. */
struct errand {
    struct errand *next;
    void (*run)(struct errand *errand);
};

/* Start from {0}. */
struct courier {
    pthread_t thread;
    bool is_started;

    pthread_mutex_t lock; /* guards the rest; no other lock is taken under it */
    pthread_cond_t has_work;
    pthread_cond_t has_done;
    struct errand *first;
    struct errand *last;
    uint64_t sent;
    uint64_t done;
    bool is_stopping;
};

/* Returns a negative errno. */
int courier_start(struct courier *courier);
/* After courier_stop, drops the errand. */
void courier_send(struct courier *courier, struct errand *errand);
/* Waits for the errands sent so far. */
void courier_await(struct courier *courier);
bool courier_is_idle(struct courier *courier);
/* Runs what is left, and ends the thread. */
void courier_stop(struct courier *courier);
