/* Looking for a secret in the files around a store that entryfs must not change. */
#pragma once

#include "store/purge.h"

/*
 * Reports the side files and the store's neighbours that hold it, and the git repositories that
 * may. A neighbour's name starts like the store's, or like a backup of its owner's.
 */
int traces_find(const struct store_info *info, const struct purge_job *job, struct error *error);
