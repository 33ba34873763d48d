/* Opening: finding or making STORE.entryfs, and state.db in it. */
#pragma once

#include "store/store.h"

/*
 * Takes the state's lock, if the store is writable, and opens state.db. `existed` says whether the
 * directory was there before. Sets `*is_new` if the database starts empty.
 */
int state_attach(struct store *store, bool existed, bool *is_new, struct error *error);
/* The same on a full disk: works on a copy in memory, until keep_state.h can write that. */
int state_attach_in_memory(struct store *store, bool *is_new, struct error *error);
/* For a loaded store that had no state: says where that is, if it was left behind. */
void state_note_start(struct store *store);
/* Sets a damaged state.db aside and starts a new one; or, if read-only, does without. */
int state_replace(struct store *store, struct error *error);
