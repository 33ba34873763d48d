/* Committing the queue to the backend. The functions here need the commit lock, and no other. */
#pragma once

#include "backend/backend.h"
#include "base/lock/lock.h"
#include "model/lines_mark.h"

struct store;

/* A fault that has lasted this long is logged, and saves no longer wait for it to pass. */
#define FAULT_GRACE SECOND

struct commits {
    struct lock lock; /* guards the rest; held across slow I/O */
    struct backend *backend;
    uint64_t through; /* the last change in the commit that is under way */
    /*
     * The last commit took effect, but could not be synced. The kernel may call a second sync a
     * success without writing anything, so the commit must be made anew.
     */
    bool is_unsynced;
    struct blob *envelope;      /* an outside change to it that a commit overwrote; or null */
    struct changeset rewritten; /* what a rewrite has committed, until the index has it too */
    bool rewrite_keeps_versions;
    bool owner_never_reads; /* see store/reconcile/owner_knowledge.h */
    bool must_tidy;         /* slots have moved or become useless */
    int64_t snapshot_day;   /* of the last automatic snapshot; 0 before this process's first */
    int64_t cost;           /* how long the last commit took */
    uint64_t applied;       /* the store file has the queued changes up to this sequence number */

    /* For JSON Lines: see store/reconcile/append.h. */
    struct lines_mark mark;      /* of the index's base */
    struct lines_mark next_mark; /* of the commit that is under way */
    struct image *set_aside;     /* while the store is being opened: the appended lines */
    bool has_late;               /* late lines have been queued since the last commit */
    unsigned late_in_a_row;      /* how many commits in a row had such lines to write */
};

/* A very fast appender is late for every commit, so store_sync waits only for that many more. */
#define LATE_COMMITS_AWAITED 8

/* Takes in outside changes. Fails while the store cannot be read, so that nothing is committed. */
int commit_refresh(struct store *store, struct error *error);
/* Refreshes, then commits all that is queued. */
int commit_queue(struct store *store, struct error *error);
/*
 * The backend's `commit`, of the queue up to `through`. Also updates `is_unsynced` and the sizes.
 */
int commit_changeset(struct store *store, const struct changeset *changeset, uint64_t through,
                     bool *is_applied, struct error *error);
/* Under the queue's lock: renumbers them to come after all else, so that they stay queued. */
int commit_postpone_deferred_deletes(struct store *store, struct error *error);
/* Whether there is anything to commit. */
bool commit_is_needed(struct store *store);
