/* Where a store and its state lie, and whether they can be written. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/* Follows links, also to a file that is missing. To free; null without memory. */
char *store_resolve(const char *path);
/* Why the file cannot be replaced by a rename, as "cause; what to do". Null if it can. */
const char *store_obstacle(const char *path, const struct stat *status);

/* Makes STORE.entryfs and what it holds, private and (under root) the store owner's. */
int state_prepare(const char *state_path, const struct stat *store, struct error *error);
/* Takes the lock of the one process that commits, and returns it. ERROR_BUSY if it is held. */
int state_lock(const char *state_path, struct error *error);
/* Under root, gives a file of the state to the store's owner, who may be the next to mount it. */
void state_hand_over(const char *path, const struct stat *store);
