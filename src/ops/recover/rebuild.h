/* Replacing a damaged store file with what recover.h finds that it should hold. */
#pragma once

#include "ops/recover/recover.h"

/*
 * After rescue_begin: locks the store unless `is_dry`, reads it, and sets the recovery's `damage`.
 * `*is_in_use` tells that another entryfs process has the lock, which is no failure.
 */
int rebuild_examine(struct rescue *rescue, struct recovery *recovery,
                    const struct store_options *options, bool is_dry, bool *is_in_use,
                    struct error *error);
/* Then, if there is damage: works out the new store, and writes it unless `is_dry`. */
int rebuild_finish(struct rescue *rescue, struct recovery *recovery, bool is_dry,
                   struct error *error);
