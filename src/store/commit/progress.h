/* How far commits have come, and what they are asked for. Every thread meets the committer here. */
#pragma once

#include "base/lock/lock.h"
#include "store/store.h"

/* The first four are sequence numbers of the queue. */
struct progress_marks {
    uint64_t due;       /* the last that needs a commit */
    uint64_t wanted;    /* the last that someone waits for */
    uint64_t requeued;  /* the last that an outside change gave rise to */
    uint64_t committed; /* every change up to this is in the store file */
    uint64_t done[32];  /* the latest changes that a piecewise commit has made, in a ring */
    size_t done_count;
    uint64_t rounds_begun; /* a round is one look at the store file, with or without a commit */
    uint64_t rounds_ended;
    int64_t fault_since;
    bool is_urgent; /* a waiter wants an attempt at once, though the last one failed */
    bool is_stopping;
    struct store_status status; /* but for `queued` */
};

struct progress {
    struct lock lock; /* guards `marks` */
    pthread_cond_t round_ended;
    struct progress_marks marks;
    int wake; /* an eventfd that the committer waits on; negative if there is no committer */
};

struct progress_marks progress_read(struct progress *progress);
void progress_wake(const struct progress *progress);
/*
 * A commit is due up to `sequence`. Returns whether one was due already. Call it under the queue's
 * lock, so that the next commit is sure to include that change.
 */
bool progress_mark_due(struct progress *progress, uint64_t sequence, bool is_requeued);
void progress_set_committed(struct progress *progress, uint64_t through);
/* A piecewise commit has written an entry of this size. */
void progress_note_written(struct progress *progress, uint64_t size);
/* It has made this change, whatever has become of those before it. */
void progress_note_done(struct progress *progress, uint64_t sequence);
bool progress_is_committed(const struct progress_marks *marks, uint64_t sequence);
/* The store file has a new size, by a commit of ours or not. */
void progress_set_size(struct progress *progress, uint64_t size, bool by_commit);
void progress_set_pending(struct progress *progress, uint64_t size);

/* Returns the marks as the round finds them. */
struct progress_marks progress_begin_round(struct progress *progress);
/* `fault` has the code 0 if all is well. Wakes those who wait. */
void progress_end_round(struct progress *progress, const struct error *fault);
