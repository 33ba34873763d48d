/* Stands between the store and the heap: the C library's allocating functions, and SQLite's. */
#pragma once

#include <stdbool.h>

enum allocator {
    ALLOCATOR_OURS = 1,
    ALLOCATOR_SQLITE = 2,
};

/* Runs before an allocation, and returns whether it is to fail. */
typedef bool allocation_interceptor(enum allocator allocator);

/* Call it before SQLite is first used. */
void allocator_init(void);
/* Null lets everything through. A test's own allocations count as ours. */
void allocator_intercept(allocation_interceptor *intercept);
