/* Looking for a secret in the files near a store that entryfs must not change. */
#pragma once

#include "store/purge.h"

/*
 * Reports the side files and the store's neighbours that hold the secret, and the git repositories
 * that may. A neighbour is a file in the store's directory whose name starts like the store's, or
 * like that of a backup made by the store's owner.
 */
int traces_find(const struct store *store, const struct purge_job *job, struct error *error);
