/* Telling from /proc whether an owner is running. */
#pragma once

#include "base/error.h"
#include "format/directory/summary.h"

/* When a process started, in clock ticks since boot. False if it has ended. */
bool process_start_ticks(uint64_t pid, uint64_t *ticks);

/*
 * For an owner that leaves no sign of which conversation it has open. ERROR_BUSY if one of
 * `programs`, a list that ends with null, runs in the conversation's project and was started before
 * the conversation's last update. A program may be a script that Node runs.
 */
int process_check_idle(const char *owner, const char *const *programs,
                       const struct summary *summary, struct error *error);
