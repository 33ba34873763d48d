/* Merging what was read into a store, by id. */
#pragma once

#include "ops/transfer/source.h"

struct import_rules {
    bool replaces; /* the incoming entry wins even if it is not newer */
    int64_t now;
    /* Whether a file of this name is in the store's trash. May be null. */
    bool (*is_trashed)(void *context, const char *directory, const char *name);
    void *context;
};

/* Every incoming entry counts once, in one of the first three. */
struct import_tally {
    size_t added;
    size_t updated;
    size_t skipped;
    size_t deleted; /* of the skipped: their ids were deleted */
    size_t stale;   /* of the skipped: they differ, but are not newer */
};

/*
 * Leaves `*next` alone if nothing changes. The result may share entries with the sources, and the
 * new ones have no names yet.
 */
int import_merge(const struct image *present, const struct import_sources *sources,
                 const struct import_rules *rules, struct image **next, struct import_tally *tally,
                 struct error *error);
