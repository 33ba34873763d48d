/* Putting every entry back as it was at a moment, by the change log: all of them, or none. */
#pragma once

#include "ops/changes/revision.h"

/*
 * Fails with -ENOENT if the store of that moment is not known exactly. The message says why, and
 * what can be restored instead.
 */
int rewind_plan(struct revision *revision, int64_t moment, struct error *error);
/* Whether the text outside the entries, which stays, is known to have changed since. */
bool rewind_misses_envelope(const struct revision *revision, int64_t moment);

/* Up to the next millisecond: as printed, the time of an event is then not before that event. */
int64_t moment_round_up(int64_t time);
