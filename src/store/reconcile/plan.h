/*
 * The plan for merging a change to the store file: for each slot, what the mount is to show.
 *
 * Each name has three versions: the one that the writer started from, the one in the mount (ours),
 * and the one that was written (theirs). model/resolve.h says what comes of them.
 */
#pragma once

#include "store/reconcile/survey.h"

/* The plan for one slot. */
struct merge {
    struct slot *slot;
    struct entry *theirs;
    struct entry *stored; /* what the store file holds: `theirs`, unless a commit overwrote that */
    struct entry *next;   /* what the mount is to show */
    struct contest *contest; /* null unless they changed the entry */
    struct file file;        /* for `next`, if it replaces ours */
    uint64_t sequence;       /* if `next` has to be committed */
    bool replaces;           /* `next` is not ours */
    bool is_noticeable;
};

/* The rest of it, for an entry that they changed. */
struct contest {
    struct owner_change change;
    struct owner_base recorded;
    struct entry *merged; /* owned */
    struct entry
        *outcome;     /* ours, theirs or merged; during a deferred delete, this is not `next` */
    bool is_conflict; /* theirs lost, and is to be kept */
};

struct plan {
    struct store *store;
    const struct outside_change *change;
    bool is_rewrite;      /* the change is our own */
    bool keeps_versions;  /* what it replaces goes to the history or the trash */
    struct image *stored; /* becomes the index's base */
    int64_t now;

    struct survey survey;

    /* For the slots of one step. */
    struct merge *merges;
    size_t count;
    struct contest *contests;
    size_t contest_count;
    size_t replaced;
    size_t queued;
};

/*
 * Fills in the last part, for these slots. Runs inside a transaction on state.db, and fails that
 * without memory.
 */
void plan_make(struct plan *plan, struct slot *const *slots, size_t count);
/* Empties that part again. */
void plan_clear(struct plan *plan);
void plan_release(struct plan *plan);
