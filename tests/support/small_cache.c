/*
 * With ENTRYFS_TEST_CACHE set, every JSON store counts as large, and the text cache works in bytes
 * where it would in megabytes. That holds for the C tests and for FAKE_CLOCK_PROGRAM.
 */
#include "backend/cache/limits.h"

#include <stdlib.h>

__typeof__(cache_limits) __wrap_cache_limits, __real_cache_limits;

struct cache_limits __wrap_cache_limits(void)
{
    return getenv("ENTRYFS_TEST_CACHE") ? (struct cache_limits){.segment_min = 256, .batch = 1}
                                        : __real_cache_limits();
}
