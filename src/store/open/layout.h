/* Where a JSON store's collections lie: what the user asks for, and what the state remembers. */
#pragma once

#include "backend/backend.h"
#include "state/state_db.h"
#include "store/store.h"

/* In the order of an opening. All but the last set members of the store's info. */

void layout_recall(struct store *store, struct state_db *db);
/* Completes the options for loading. Refuses a change that queued saves would not survive. */
int layout_choose(struct store *store, bool has_queue, struct load_options *options,
                  struct error *error);
/* Takes note of what loading has found. */
int layout_adopt(struct store *store, struct error *error);
void layout_remember(const struct store *store, struct state_db *db);
