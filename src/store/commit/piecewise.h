/*
 * Committing to a piecewise backend: one entry at a time, so that an entry which its owner has open
 * waits in the queue without holding up the others.
 */
#pragma once

#include "model/changeset.h"
#include "store/store.h"

/* Refreshes, then tries each queued change once. Returns the first failure. Needs the commit lock.
 */
int piecewise_commit(struct store *store, struct error *error);
/*
 * Before a rewrite, which may stop halfway on such a backend: makes what it replaces safe. Each
 * becomes a version once its entry is seen to have changed, also after a crash.
 */
int piecewise_keep_replaced(struct store *store, const struct changeset *changeset,
                            struct error *error);
