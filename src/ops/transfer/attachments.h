/* Taking the images and files out of an export, in the caller's process. */
#pragma once

#include "ops/transfer/bundle.h"

/* Of one import: the files that the store lacks, which wait in memory, and all that are read. */
#define ATTACHMENTS_NEW_MAX ((uint64_t)1 << 30)
#define ATTACHMENTS_READ_MAX ((uint64_t)32 << 30)

/*
 * Adds the bundle's attachments to its sources, and marks them as taken. They are the members that
 * an owner has named by an id, and in a zip that `has_entries`, every other one that is not JSON.
 * One that is damaged or past a limit is noted in `passed_attachments`, and does not fail this.
 */
int attachments_take(struct bundle *bundle, bool has_entries, struct error *error);
