/* The secrets that imports are to replace: those that were purged, known only by their hashes. */
#pragma once

#include "store/store.h"
#include "json/secret.h"

/* Adds them all. */
int store_load_secrets(struct store *store, struct secret_hashes *hashes, struct error *error);
/* Records those that are not recorded yet. */
int store_add_secrets(struct store *store, const struct secret_hashes *hashes, struct error *error);
/* Returns 1 if the secret was recorded, else 0. With `is_dry` it stays so. */
int store_forget_secret(struct store *store, struct text plain, bool is_dry, struct error *error);

/* For store/purge.h, inside its transaction: records the secret, unless it is already. */
void secrets_note(struct store *store, const struct secret *secret);
