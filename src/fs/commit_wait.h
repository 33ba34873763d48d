/*
 * Replies that wait for a commit. The waits run side by side, and a signal to the caller ends one.
 * Its change is in the journal by then, so it is committed all the same.
 */
#pragma once

#include "base/work_queue.h"

#include <fuse_lowlevel.h>

struct store;

struct commit_waits {
    struct store *store;
    struct work_queue brief; /* one thread is enough, as their deadlines come in order */

    pthread_mutex_t mutex; /* guards the rest; only store_status takes locks under it */
    pthread_cond_t has_ended;
    struct commit_wait *first; /* all that are running, also those already answered */
    int64_t last_given_up;     /* when a long wait last failed; 0 if none has */
};

/* Returns a negative errno. Start from {0}. */
int commit_waits_start(struct commit_waits *waits, struct store *store);
/* Returns when every wait has ended. Safe without commit_waits_start, and twice. */
void commit_waits_stop(struct commit_waits *waits);

/* These three are for the threads that serve requests. */

/* Replies with success once the change is committed, or after two seconds. */
void commit_wait_briefly(struct commit_waits *waits, fuse_req_t fuse, uint64_t sequence);
/* Replies with the outcome of the change's commit. A `sequence` of 0 stands for all changes. */
void commit_wait_fully(struct commit_waits *waits, fuse_req_t fuse, uint64_t sequence);
/* Answers the waits that are to end early. Returns when to call it again, or TIME_NEVER. */
int64_t commit_waits_expire(struct commit_waits *waits, int64_t now);
