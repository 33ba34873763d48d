/* Steps that several kinds of change share. Those that write need a transaction. */
#pragma once

#include "store/index/slot.h"
#include "store/store.h"

/* Records `file` as the slot's (state/file_meta.h). */
void record_file(struct store *store, const struct slot *slot, const struct file *file);
/* Logs a conflict whose loser has been kept. */
void record_conflict(const struct store *store, struct entry_key key);
/* Keeps a file's text with conflict markers in .rejected, when an outside change drops it. */
void record_dropped_unmerged(struct store *store, struct entry_key key, struct text text);
/* Logs where a refused text has been kept. */
void record_refusal(const struct store *store, struct entry_key key, const struct name *stem);
