/* Add nothing else here: the linker wraps only calls from other files. */
#include "backend/cache/limits.h"

struct cache_limits cache_limits(void)
{
    return (struct cache_limits){.store_min = 250000000,
                                 .segment_min = 8 << 20,
                                 .batch = 256 << 10,
                                 .churn = 1 << 20,
                                 .churn_per_entry = 256};
}
