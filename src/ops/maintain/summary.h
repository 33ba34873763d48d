/* The figures of a store's entries, together with the sizes of its snapshots and its trash. */
#pragma once

#include "ops/maintain/stats.h"
#include "store/store.h"

/* Start from {0}, and release it even after a failure. */
struct summary {
    struct image *image;
    uint64_t size; /* of the store, queued changes included */
    struct stats stats;
    size_t snapshot_count;
    uint64_t snapshot_bytes;
    size_t trash_count;
    uint64_t trash_bytes;
};

int summary_read(struct store *store, struct summary *summary, struct error *error);
void summary_release(struct summary *summary);
