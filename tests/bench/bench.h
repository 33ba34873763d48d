/*
 * The benchmark. Each row runs in an empty working directory of its own, times entryfs and the
 * alternatives in turns, and then checks that the work was done. Any failure ends the program.
 */
#pragma once

#include "base/time.h"
#include "bench/corpus.h"
#include "bench/files.h"
#include "bench/mounting.h"
#include "bench/process.h"
#include "bench/report.h"
#include "bench/usage.h"

#define MEGABYTE INT64_C(1000000)

struct plan {
    size_t size;   /* of the store, for the rows that run at each size */
    double scale;  /* multiplies every other size, count and duration */
    size_t rounds; /* for work that is timed as a whole */
};

/* At least 2. */
static inline size_t plan_scaled(const struct plan *plan, size_t usual)
{
    const size_t scaled = (size_t)((double)usual * plan->scale);
    return scaled > 2 ? scaled : 2;
}

void row_save(const struct plan *plan);
void row_commit(const struct plan *plan);
void row_database(const struct plan *plan);
void row_bulk(const struct plan *plan);
void row_load(const struct plan *plan);
void row_read(const struct plan *plan);
void row_first(const struct plan *plan);
void row_pages(const struct plan *plan);
void row_git(const struct plan *plan);
void row_search(const struct plan *plan);
void row_latency(const struct plan *plan);
void row_wait(const struct plan *plan);
void row_memory(const struct plan *plan);
void row_capped(const struct plan *plan);
void row_entries(const struct plan *plan);
void row_idle(const struct plan *plan);
void row_stream(const struct plan *plan);
void row_many(const struct plan *plan);
void row_large(const struct plan *plan);
void row_versions(const struct plan *plan);
void row_huge(const struct plan *plan);
void row_histories(const struct plan *plan);
void row_limits(const struct plan *plan);
