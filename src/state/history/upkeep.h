/* What a save leaves for later: packing the history, pruning it, and giving the space back. */
#pragma once

#include "state/history/lease.h"
#include "state/state_db.h"

/* `grown` is called inside each transaction that adds to the history. Null stops that. */
void history_watch(struct state_db *db, void (*grown)(void *context), void *context);
/* Makes the next upkeep look at every entry, as it must after a crash. */
void history_mark_all(struct state_db *db);
bool history_needs_upkeep(const struct state_db *db);
/*
 * Attends to the entries whose history has grown. Only one may run at a time. `size_max` is for the
 * surplus (state/history/retention.h). Returns whether the database has shrunk, which its files
 * show after state_db_empty_log.
 */
bool history_upkeep(struct state_db *db, const struct lease *lease, int64_t size_max);
