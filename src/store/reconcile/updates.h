/*
 * Taking in what a piecewise backend reports, entry by entry. An entry without a queued change is
 * not read at all, so an append costs the same whatever the entry's size. The functions here need
 * the commit lock.
 */
#pragma once

#include "backend/backend.h"
#include "store/index/slot.h"
#include "store/store.h"

/* The backend host's `take_updates`. */
int updates_take(struct store *store, struct image *image, const struct entry_update *updates,
                 size_t count, struct error *error);
/*
 * The backend has refused a slot's queued change for good. Unless a later one than `sequence` has
 * come, the slot goes back to what is stored, and the save is kept as a conflict.
 */
int updates_withdraw(struct store *store, struct slot *slot, uint64_t sequence,
                     const struct error *reason, struct error *error);
