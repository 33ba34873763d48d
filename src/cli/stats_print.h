/* The two ways in which `entryfs stats` prints a summary. */
#pragma once

#include "cli/invocation.h"
#include "ops/maintain/summary.h"

enum {
    STATS_TOP = 10 /* how many tags are listed, and in the text form how many sessions */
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
