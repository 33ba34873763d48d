/* Statistics about the entries of a store: counts, sizes, times, and the commonest tags. */
#pragma once

#include "ops/search/groups.h"

enum {
    STATS_LARGEST = 5
};

/* The sum of a number that only some entries have. It stops at UINT64_MAX. */
struct total {
    uint64_t sum;
    size_t entries; /* that have it */
};

struct figures {
    size_t count;
    uint64_t bytes; /* as stored */
    bool has_times;
    int64_t oldest;
    int64_t newest;
    struct total tokens;
    struct total anchors;
};

/* Start from {0}. The image must outlive them. */
struct stats {
    struct figures all;
    struct figures *collections; /* one for each of the image's */
    struct groups sessions;      /* most entries first, then by name */
    struct groups tags;          /* likewise */
    struct groups months;        /* by name */
    struct hit largest[STATS_LARGEST];
    size_t largest_count;
};

/* Fails only with -ENOMEM. Release the figures either way. */
int stats_compute(struct stats *stats, const struct image *image);
void stats_release(struct stats *stats);
