/* Merging what was read into a store, by id. */
#pragma once

#include "ops/transfer/source.h"
#include "store/imports/bases.h"
#include "json/secret_hash.h"

struct import_rules {
    bool replaces;          /* the incoming entry wins even if it is not newer */
    bool has_no_size_limit; /* the store is not held in memory */
    bool never_merges;      /* of two versions, one stands whole */
    int64_t now;
    /* What the store's state knows. Both may be null. */
    bool (*is_trashed)(void *context, const char *directory, const char *name);
    int (*find_base)(void *context, struct entry_key key, struct entry *present,
                     struct import_base *base, struct error *error);
    void *context;
    /* Unless null, gets any secret that turns out to have been purged (purged_discover). */
    struct secret_hashes *secrets;
};

/* Every incoming entry counts once, in one of the first three. */
struct import_tally {
    size_t added;
    size_t updated;
    size_t skipped;
    size_t merged;  /* of the updated: they keep something of their own */
    size_t deleted; /* of the skipped: their ids were deleted */
    size_t stale;   /* of the skipped: they differ, but are not newer */
    size_t purged;  /* incoming entries in which a purged secret was replaced */
};

/* Start from {0}. */
struct import_result {
    struct import_tally tally;
    struct arrivals *arrivals; /* for each collection */
    size_t count;
};

void import_result_release(struct import_result *result);

/*
 * Leaves `*next` alone if nothing changes. The new image may share entries with the sources, and
 * the new ones have no names yet. Replaces `result`.
 */
int import_merge(const struct image *present, const struct import_sources *sources,
                 const struct import_rules *rules, struct image **next,
                 struct import_result *result, struct error *error);
/* Makes `result` say that every entry of a new store came in as it is. False without memory. */
bool import_result_of_image(struct import_result *result, const struct image *image);
