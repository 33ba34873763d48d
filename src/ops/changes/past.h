/*
 * Finding the text of a version that the change log names by its digest. It is the present entry,
 * a kept version, either of those under a later name, a later version with a shorter log, or else
 * in a snapshot. A purge has cleaned all of these.
 */
#pragma once

#include "ops/changes/timeline.h"

/* Set the first two, and leave the rest zero. */
struct past {
    struct store *store;
    const struct timeline *timeline;
    struct map by_digest; /* the last event that led to each */
    struct missed_version *missed;
    size_t missed_count;
    size_t missed_capacity;
    struct map salvaged; /* entries from snapshots, by the digests in `missed` */
};

void past_release(struct past *past);

/* Both set `*entry`, pinned, or to null if there was none or its text is gone. */
int past_before(struct past *past, const struct event *event, struct entry **entry,
                struct error *error);
int past_after(struct past *past, const struct event *event, struct entry **entry,
               struct error *error);
/*
 * Once only: looks in the snapshots for all that was not found so far, which is slow. Returns how
 * many of those a second try will find.
 */
int past_salvage(struct past *past, struct error *error);
