/* What `entryfs stats` has found, and its two ways to print that. */
#pragma once

#include "cli/invocation.h"
#include "ops/maintain/stats.h"

enum {
    STATS_TOP = 10 /* tags, and in text also sessions */
};

struct summary {
    const struct image *image;
    uint64_t size; /* of the store, queued changes included */
    struct stats stats;
    size_t snapshot_count;
    uint64_t snapshot_bytes;
    size_t trash_count;
    uint64_t trash_bytes;
};

int summary_print_text(const struct invocation *invocation, const struct summary *summary,
                       struct error *error);
int summary_print_json(const struct invocation *invocation, const struct summary *summary,
                       struct error *error);

/* Over the entries that have the number, of which there must be one. */
static inline double total_average(struct total total)
{
    return (double)total.sum / (double)total.entries;
}
