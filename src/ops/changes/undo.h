/*
 * Taking back one change. For each entry this is a merge: the base is what the change left, one
 * side is what it had found, and the other is the entry as it is now. Where they clash, the later
 * wins.
 */
#pragma once

#include "ops/changes/revision.h"

/* `number` is 0 for the last change. Sets `*change` to the one that it has planned for. */
int undo_plan(struct revision *revision, int64_t number, const struct logged_change **change,
              struct error *error);
