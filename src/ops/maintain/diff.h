/* The entries in which two versions of a store differ. */
#pragma once

#include "store/store.h"

struct entry_change {
    struct entry_key key;
    struct text before; /* missing for an entry that was added */
    struct text after;  /* missing for one that was removed */
};

typedef void entry_change_visitor(void *context, const struct entry_change *change);

/*
 * Pairs entries by name, so both images must have names. Layout and position do not count. Visits
 * what was added or changed, then what was removed, each in its store's order. False without
 * memory.
 */
bool diff_visit(const struct image *before, const struct image *after, entry_change_visitor *visit,
                void *context);
