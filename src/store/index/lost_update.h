/*
 * Changes of the owner's that the owner has yet to see.
 *
 * An owner that takes no lock can write between a commit's last look and its rename. That version
 * is merged and committed again, but meanwhile the store file lacks it. If the owner reads the file
 * then and changes the same entry once more, its second change would replace its first. So the slot
 * keeps the first, to carry it into each later version, until one arrives that has it already.
 */
#pragma once

#include "store/index/entry_table.h"

/*
 * Yields `theirs` with the change that it lacks, or null if it lacks none. The change is over if
 * it was committed before `limit`. False without memory.
 */
bool missed_carry(const struct slot *slot, struct entry *theirs, int64_t limit,
                  struct entry **entry);
/* Notes that the owner has not seen its own change from `base` to `entry`. */
void missed_note(struct slot *slot, struct entry *base, struct entry *entry);
void missed_clear(struct slot *slot);
