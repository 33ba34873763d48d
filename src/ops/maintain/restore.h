/* Putting a store back as a snapshot has it. */
#pragma once

#include "store/store.h"

/*
 * Takes a snapshot of the present store first. `name` is as for snapshots_find, and `found` gets
 * the name in .backups. `*image` is what was restored; drop it even after a failure.
 */
int restore_snapshot(struct store *store, const char *name, struct name *found,
                     struct image **image, struct error *error);
