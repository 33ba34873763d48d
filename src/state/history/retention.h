/*
 * Which history is kept. An entry's newest HISTORY_KEPT versions always are, and its conflicts. The
 * others are its *surplus*, which stays for SURPLUS_AGE, while all of it together fits a size.
 *
 * When it does not, the entries that were saved through entryfs are weighed against those that only
 * the owner changed. On the heavier side, the entry with the largest surplus loses its oldest
 * version. So each side is sure of half the size, and each entry of an even share of that.
 */
#pragma once

#include "base/time.h"
#include "state/history/lease.h"
#include "state/history/pending.h"
#include "state/state_db.h"

#define SURPLUS_AGE DAY

enum {
    SURPLUS_SIZE_MAX = 256 << 20,
    /* A version counts as at least this, which bounds their number too. */
    SURPLUS_VERSION_MIN = 4 << 10,
};

/* `ids` are an entry's versions that are not surplus yet, in order. Pack them first. */
void retention_sort(struct state_db *db, const struct lease *lease,
                    const struct pending_entry *entry, const int64_t *ids, size_t count);
/* The highest id among an entry's surplus, or 0. */
int64_t retention_last_sorted(struct state_db *db, struct entry_key key);

/* Start with `size_max` alone. */
struct pruning {
    int64_t size_max;
    int64_t sizes[2]; /* of the owner's side and the saved one */
    bool is_measured;
};

/* Drops one version that is too old or does not fit. False if there is none. */
bool retention_prune_one(struct state_db *db, struct pruning *pruning);
/* Forgets what is surplus, and keeps the versions. Every entry must then be sorted again. */
void retention_reset(struct state_db *db);
