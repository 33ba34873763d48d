/* Running a command's change to the whole store, with progress, or only trying it. */
#pragma once

#include "cli/progress.h"
#include "store/rewrite.h"

/*
 * Commits `rewrite`; under --dry-run, only calls its `edit` and drops the result. Stops `progress`,
 * which the caller has started.
 */
int change_apply(const struct invocation *invocation, const struct rewrite *rewrite,
                 struct progress *progress, struct error *error);
bool change_is_dry(const struct invocation *invocation);
