/* Waiting until the store file and the open store agree. */
#pragma once

#include "store/store.h"

/* Whether the store is small enough for a save to wait for its commit. */
bool store_is_small(struct store *store);
/* Waits for the commit of a change, but not past `deadline`, nor while commits keep failing. */
int store_wait(struct store *store, uint64_t sequence, int64_t deadline, struct error *error);
/* Waits until the store file holds everything, or says why it cannot. */
int store_sync(struct store *store, struct error *error);

/* Takes in any outside change now, unless a commit is doing so. A failure shows in the status. */
void store_refresh(struct store *store);
/* Also takes in what a mount would find only in the background. That may read the whole store. */
void store_refresh_fully(struct store *store);
