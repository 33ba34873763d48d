/*
 * Committing to a piecewise backend: one entry at a time, so that an entry which its owner has open
 * waits in the queue without holding up the others.
 */
#pragma once

#include "store/store.h"

/*
 * Takes in outside changes, then tries each queued change once. Returns the first failure. Needs
 * the commit lock.
 */
int piecewise_commit(struct store *store, struct error *error);
