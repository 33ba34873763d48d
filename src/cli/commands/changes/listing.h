/* Printing the changes of a timeline, for `entryfs log`. */
#pragma once

#include "cli/commands/changes/common.h"

/* The newest first, as one document under --json. */
int listing_print(const struct invocation *invocation, const struct timeline *timeline,
                  struct error *error);
/*
 * For --follow: the oldest first, and a line each under --json. Changes above `numbered` have no
 * number that another command would know.
 */
int listing_stream(const struct invocation *invocation, const struct timeline *timeline,
                   int64_t numbered, struct error *error);
