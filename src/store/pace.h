/*
 * How long the committer rests, when nobody waits for it. A commit rewrites the whole store, so the
 * rest is a multiple of what the last one cost, and grows for as long as a stream of saves lasts.
 * Start from {0}. All times are monotonic.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pace {
    int64_t earliest; /* for a large backlog */
    int64_t usual;
    int64_t calm; /* a commit that begins before this belongs to the same stream */
    int64_t factor;
};

void pace_note_commit(struct pace *pace, int64_t began, int64_t ended, int64_t cost);
/* After a failure, the next attempt is due at `retry`, whatever the backlog. */
void pace_note_failure(struct pace *pace, int64_t retry);
/* A queued entry is in memory beside the one that it replaces, so a large backlog ends the rest. */
bool pace_backlog_is_large(uint64_t changes, uint64_t bytes);
int64_t pace_next(const struct pace *pace, bool backlog_is_large);
