/* Replacing a secret in a store and in all that entryfs keeps of it, with no snapshot. */
#pragma once

#include "store/purge.h"

/*
 * Changes nothing, and fails with -EINVAL, if the store would be less valid afterwards. After any
 * other failure, or a crash, a second run finishes the job.
 */
int purge(struct store *store, const struct purge_job *job, struct error *error);
