/* The hashes of the secrets that were purged, so that an import can replace them too. */
#pragma once

#include "state/state_db.h"
#include "json/secret_hash.h"

/* Adds them all, oldest first. */
void purged_load(struct state_db *db, struct secret_hashes *hashes);
void purged_add(struct state_db *db, const struct secret_hash *hash);
void purged_delete(struct state_db *db, const struct secret_hash *hash);
