/*
 * Taking in lines that were appended to a JSON Lines store. Each is a new entry under a name that
 * no other has had, so there is nothing to merge and no version to keep. Nor does an append show
 * that the owner has read anything, so the bases (state/bases.h) stay as they are.
 *
 * state.db has a mark of the lines that have names. When the store is opened, the lines beyond that
 * mark are set aside, the journal is replayed without them, and then they are taken in like any
 * others. The functions here need the commit lock.
 */
#pragma once

#include "backend/backend.h"
#include "store/store.h"

/* The backend host's `take_appended`. */
int append_take(struct store *store, const struct appended_lines *appended, struct error *error);

/* Before the entries that were loaded get their names: sets the appended lines aside. */
int append_set_aside(struct store *store, bool was_committed, struct error *error);
/* After replay: takes those in, and puts the late lines that are queued back in their places. */
int append_resume(struct store *store, struct error *error);

/* Whether a store like this one has marks. The others are named by their content alone. */
bool append_has_marks(const struct image *image);
/*
 * Marks the lines of a store file that was just read whole. If that fails, the old mark stays, and
 * will not match the file.
 */
void append_mark_anew(struct store *store);
