/* --dry-run for the operations that rewrite the whole store. */
#pragma once

#include "store/rewrite.h"

/* Commits `rewrite`. With `is_dry`, only calls its `edit` and drops the result. */
int rewrite_or_try(struct store *store, const struct rewrite *rewrite, bool is_dry,
                   struct error *error);
