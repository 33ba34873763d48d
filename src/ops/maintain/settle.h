/* `entryfs resolve`: finding the conflict that a user means, and settling it. */
#pragma once

#include "store/conflicts.h"

struct settled {
    struct name directory;
    struct name name;
    bool has_changed;
};

/*
 * `wanted` is an entry's id or file name, perhaps with its collection or a whole path in front.
 * Fails with -ENOENT if no entry of that name is in conflict. Commits the result.
 */
int settle_by_name(struct store *store, const char *wanted, enum conflict_side side,
                   struct settled *settled, struct error *error);
