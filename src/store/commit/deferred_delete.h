/* Ending deferred deletes (store/index/slot.h), so that the next commit removes their entries. */
#pragma once

#include "store/index/slot.h"
#include "store/store.h"

/* Ends those that began before `limit`. Returns when the next one began, or TIME_NEVER. */
int64_t deferred_deletes_end(struct store *store, int64_t limit);
/*
 * Takes the slot out of the trash. If its delete was deferred, asks for a commit. Needs the locks
 * of the queue and the index.
 */
void slot_leave_trash(struct store *store, struct slot *slot);
