/*
 * Replacing a secret in a store and in every copy that entryfs keeps. No snapshot is taken first,
 * since that would hold the secret.
 */
#pragma once

#include "store/purge.h"

/*
 * If replacing the secret would add errors to the store, this changes nothing and fails with
 * -EINVAL. After any other failure, or a crash, a second run finishes the job.
 */
int purge(struct store *store, const struct purge_job *job, struct error *error);
