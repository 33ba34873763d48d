/* Writing and pruning snapshots. The functions here need the commit lock. */
#pragma once

#include "store/store.h"

/* A null `name` takes the time, and makes it an automatic one. `made` may be null. */
int snapshot_write(struct store *store, const struct image *image, const char *name,
                   struct name *made, struct error *error);
/* An automatic one is due before the first change of this process, and of each day. */
int snapshot_write_if_due(struct store *store, const struct image *image, struct error *error);
/* Keeps bytes that could not be merged, as a named snapshot. */
int snapshot_write_unmerged(struct store *store, struct text bytes, struct error *error);
/* Removes the one that a crash left half-written. */
void snapshot_clear_temporary(const struct store *store);
