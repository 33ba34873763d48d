/* Where a JSON store's collections lie and how its entries are named, as asked or remembered. */
#pragma once

#include "backend/backend.h"
#include "state/state_db.h"
#include "store/store.h"

/* In the order of an opening. They keep what they learn in the store's info. */

void layout_recall(struct store *store, struct state_db *db);
/* Completes the options for loading. Refuses a change that queued saves would not survive. */
int layout_choose(struct store *store, bool has_queue, struct load_options *options,
                  struct error *error);
/* Takes note of what loading has found. */
int layout_adopt(struct store *store, struct error *error);
int layout_name_entries(struct store *store, struct error *error);
void layout_remember(const struct store *store, struct state_db *db);
