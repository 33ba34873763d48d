/* Loading a snapshot by its name, to compare the store with it or to put the store back to it. */
#pragma once

#include "store/snapshots.h"

/* Start from {0}. */
struct loaded_snapshot {
    struct snapshots all;
    const struct snapshot *snapshot; /* set once it is found, even if it then fails to load */
    struct image *image;
};

/* `name` is as for snapshots_find. */
int restore_load(struct store *store, const char *name, struct loaded_snapshot *loaded,
                 struct error *error);
/* Replaces the whole store, after a snapshot of it as it is now. */
int restore_commit(struct store *store, const struct loaded_snapshot *loaded, struct error *error);
void loaded_snapshot_release(struct loaded_snapshot *loaded);
