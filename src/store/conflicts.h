/* Settling the conflicts that store/versions.h lists. */
#pragma once

#include "store/store.h"

enum conflict_side {
    SIDE_OURS,   /* the save */
    SIDE_THEIRS, /* the change that it met */
};

/*
 * Gives `side` whatever the two sides of an entry's conflicts disagreed on, as a queued change if
 * the other side had it. The rest of the entry stays, and the kept versions become ordinary ones.
 * Returns 1 if the entry changed, else 0.
 */
int store_settle_conflicts(struct store *store, struct entry_key key, enum conflict_side side,
                           struct error *error);
