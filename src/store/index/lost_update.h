/*
 * Keeping an owner from losing its own update because of one of our commits.
 *
 * 1. An owner that takes no lock writes version A of an entry just before a commit's rename.
 * 2. entryfs finds A in the replaced file and queues it, but for a moment the store file lacks it.
 * 3. The owner reads the store in that moment, changes the same entry again, and writes version B.
 *
 * B lacks A's change, and would replace it. So the slot keeps A, to merge it into each later
 * version, until one arrives that has the change already.
 */
#pragma once

#include "model/resolve.h"
#include "store/index/slot.h"

struct lost_update {
    struct entry *base; /* what `entry` was made from */
    struct entry *entry;
};

/*
 * Yields `theirs` with the update that it lacks, or null if it lacks none. An update that was
 * committed before `limit` no longer counts. False without memory.
 */
bool lost_update_merge(const struct slot *slot, struct entry *theirs, int64_t limit,
                       struct entry **merged);
/* Notes that the owner has not read back its own change from `base` to `entry`. */
void lost_update_note(struct slot *slot, struct entry *base, struct entry *entry);
void lost_update_clear(struct slot *slot);
