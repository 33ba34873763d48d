/*
 * A spool carries the sources of an import from the process that read them to the daemon. It is a
 * file in memory, so reading it never waits for a disk, a pipe or the daemon's own mount.
 */
#pragma once

#include "ops/transfer/source.h"

/* Moves the sources into a new spool, and returns its descriptor or a negative errno. */
int spool_write(struct import_sources *sources, struct error *error);
/* Adds the sources that the spool holds, and frees its memory as it goes. */
int spool_read(int spool, struct import_sources *sources, struct error *error);
