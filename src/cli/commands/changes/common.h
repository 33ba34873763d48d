/* What `log`, `undo` and `restore --at` share: reading a time, and printing changes. */
#pragma once

#include "base/time.h"
#include "cli/invocation.h"
#include "ops/changes/revision.h"

/* What `prepare` passes on, since the daemon knows nothing of the caller's time zone. */
struct typed_time {
    int64_t moment; /* INT64_MIN if the option is not given */
    int64_t zone;   /* how far local time is ahead of UTC */
};

int typed_time_prepare(struct invocation *invocation, const char *option, struct error *error);
struct typed_time typed_time_of(const struct invocation *invocation);
/* 2026-12-25 11:15:00 +0100 */
struct time_text local_time_text(const struct invocation *invocation, int64_t time);

/* Who made a change, in words. */
const char *maker_name(const struct event_note *note);
/* "edited  notes/a.json". `from` counts only for a rename. */
void action_print(const struct invocation *invocation, enum action action, struct entry_key key,
                  struct entry_key from);
/* Adds "2 created, 1 edited", or "nothing changed". */
void action_counts_add(struct buffer *out, const size_t counts[ACTION_COUNT]);

/*
 * Carries the revision out, unless the run is dry, and prints it. `summary` begins the last line.
 * Returns what a command's `run` does.
 */
int revision_finish(const struct invocation *invocation, struct revision *revision,
                    const char *summary, struct error *error);
