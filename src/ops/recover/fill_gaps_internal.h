/*
 * Shared by fill_gaps_choose.c, which decides about each entry, and fill_gaps.c, which assembles
 * the store.
 */
#pragma once

#include "format/value_set.h"
#include "ops/recover/fill_gaps.h"
#include "ops/recover/inventory.h"

/* What becomes of one known entry. */
struct choice {
    struct entry *entry; /* null if it is left out */
    struct provenance provenance;
    /* If not 0, the digest of a better version, to look for in older snapshots. */
    uint64_t wanted;
    size_t after; /* if the file lacks it: how many of the file's items precede it */
    struct choice *next;
    const struct known *known;
};

struct id_list {
    struct text *items;
    size_t count;
    size_t capacity;
};

struct filler {
    struct filled_store *filled;
    const struct salvage *salvage;
    const struct fill_sources *sources;
    struct inventory inventory;
    struct choice **choices; /* by collection, then by the order of its list */
    struct map deleted_names;
    struct name *deleted_storage;
    struct value_set listed_as_deleted; /* in the salvaged envelope, which may be the snapshot's */
    struct id_list deleted;
    struct id_list present;
    bool state_is_complete; /* state.db has a row for every entry that it has seen */
    bool state_is_newer;    /* state.db has seen entries or versions that the snapshot lacks */
    bool has_used_queue;
    bool failed;
};

/*
 * From `salvage` and `sources`, fills in `inventory`, `choices` and what is known about deletions.
 */
int filler_choose(struct filler *filler, struct error *error);
