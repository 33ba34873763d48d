/*
 * Merging a change to the store file into the index, where queued saves may meet it. The functions
 * here need the commit lock, and no other.
 */
#pragma once

#include "backend/backend.h"
#include "store/store.h"

/* For a change whose `before` is known. */
int reconcile_outside(struct store *store, const struct outside_change *change,
                      struct error *error);
/* For what a rewrite has committed, if anything. Nothing else may be read or committed before. */
int reconcile_rewrite(struct store *store, struct error *error);
/* For when the store file holds the index's base: takes back a merge that has stopped halfway. */
int reconcile_back(struct store *store, struct error *error);
