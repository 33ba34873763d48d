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

/* The secret was there, and the purge replaces it. */
static inline bool trace_is_cleaned(enum trace trace)
{
    return trace <= TRACE_FILE;
}

/* The secret was seen there, and stays. A trace that is neither could not be searched. */
static inline bool trace_is_left(enum trace trace)
{
    return trace > TRACE_FILE && trace <= TRACE_SAVE;
}
