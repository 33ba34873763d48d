/*
 * What did the owner start from, when it wrote the store? That version is the base of the merge.
 *
 * An owner can only know what it wrote itself, or read. The backend tells whether anyone has read
 * the store since a commit, though not who. So for each entry that entryfs has changed:
 *
 * 1. The owner cannot have seen a commit that came after the last read. The base is the version
 *    that this commit replaced.
 * 2. It may have seen a commit that came before that read. If its write takes such a change back:
 *    - within RACE_WINDOW of the commit, and along with a change of its own, it had read too early;
 *    - if its earlier writes showed that it does not read the store at all, it has not seen it;
 *    - right after a read, and with no other change, it is an undo on purpose;
 *    - otherwise nobody can tell. The write stands, and the undone save is a conflict.
 * 3. An owner that adds and deletes single entries, as in a database, does so only on purpose.
 *
 * The functions here run inside a transaction on state.db, under the commit and queue locks.
 */
#pragma once

#include "model/resolve.h"
#include "state/bases.h"
#include "store/index/slot.h"

enum undo {
    UNDO_NONE,
    UNDO_ONLY,  /* the owner's version takes back changes of ours, and does nothing else */
    UNDO_MIXED, /* it also has a change of its own */
};

/* Whether `theirs` lacks part of the change from the version with digest `older` to `newer`. */
enum undo undo_find(struct state_db *db, const struct slot *slot, uint64_t older,
                    struct entry *newer, struct entry *theirs);

/* One write of the owner's, as a whole. */
struct owner_write {
    struct state_db *db;
    int64_t written;
    bool follows_read;   /* the store was read just before */
    bool has_own_change; /* it does more than take back changes of ours */
    bool never_reads;    /* as far as its earlier writes showed */
    bool is_by_entry;    /* as in struct outside_change */
};

/* One entry that the write changed. Start from {0}, and set the first four. */
struct owner_change {
    const struct slot *slot;
    struct entry *before; /* in the file that the write replaced */
    struct entry *theirs;
    const struct owner_base *recorded; /* null if entryfs has not changed the entry */

    uint64_t base_digest;
    struct entry *base; /* owned; null if there was no entry, or its text is gone */
    enum author author;
    bool undoes_save; /* a conflict */
};

/* First, for every changed entry: applies rule 1, and finds out about the write as a whole. */
void owner_change_examine(struct owner_write *write, struct owner_change *change);
/* Then, for each: applies rules 2 and 3. */
void owner_change_conclude(const struct owner_write *write, struct owner_change *change);
