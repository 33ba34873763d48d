/* The sizes that the text cache goes by. A seam: tests wrap the function, to use small stores. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cache_limits {
    uint64_t store_min;     /* a JSON store below this size stays on the heap */
    size_t segment_min;     /* a segment has room for at least this much */
    size_t batch;           /* texts are written about this much at a time */
    size_t churn;           /* tidying waits until this much has changed, */
    size_t churn_per_entry; /* and this much more for each entry, since it visits them all */
};

struct cache_limits cache_limits(void);
