/*
 * The packer does the history's upkeep (state/history/upkeep.h) on a thread of its own, once saves
 * pause. It holds the queue's lock for short turns only, and sleeps while nothing changes.
 */
#pragma once

#include "store/store.h"

/* Does nothing for a store that is not writable. */
int packer_start(struct store *store, struct error *error);
void packer_stop(struct store *store);
/*
 * For a store without that thread: the upkeep that is due, with this size for the surplus. It stops
 * with -ECANCELED at the deadline, which is monotonic.
 */
int packer_run(struct store *store, int64_t size_max, int64_t deadline, struct error *error);
/* For closing: as much of it as takes a moment. The next mount does the rest. */
void packer_finish(struct store *store);
