/*
 * Recording, a few at a time, the entries that state.db has no row for yet. With those rows, the
 * next opening can tell which entries changed meanwhile, and `recover` which are missing.
 */
#pragma once

#include "store/store.h"

/* One round, under the commit lock. False when none is left. */
bool backfill_run(struct store *store);
