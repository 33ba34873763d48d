/*
 * `entryfs log --follow`. On a mounted store it runs in the daemon, and sleeps until the recorder
 * wakes it. On any other it watches the store itself, and writes nothing.
 */
#pragma once

#include "cli/invocation.h"

/*
 * Runs in the caller's process, and makes it exit with status 0 on a signal, or once nothing reads
 * its output.
 */
int follow_prepare(const struct invocation *invocation, struct error *error);
/* Returns when the daemon stops, or the caller has gone. */
int follow_run(struct invocation *invocation, struct error *error);
