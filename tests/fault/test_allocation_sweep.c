/*
 * Fails each allocation of an operation in turn, with the checks of fault/sweep.h. Under ASan, a
 * leak on any of those paths fails the program when it ends.
 */
#include "base/memory.h"
#include "fault/allocator.h"
#include "fault/sweep.h"

/* SQLite makes most of the allocations, and many in a row fail the same call of ours. */
#ifdef __SANITIZE_ADDRESS__
#define THINNING 3
#else
#define THINNING 1
#endif

static const struct fault FAULTS[] = {
    {"one failed allocation", .allocators = ALLOCATOR_OURS},
    {"lasting failed allocations", .allocators = ALLOCATOR_OURS, .lasts = true,
     .is_thorough = true},
    {"one failed allocation in SQLite", .allocators = ALLOCATOR_SQLITE, .stride = 5 * THINNING,
     .opening_stride = 37 * THINNING},
    {"no more memory at all", .allocators = ALLOCATOR_OURS | ALLOCATOR_SQLITE, .lasts = true,
     .stride = 7 * THINNING, .opening_stride = 41 * THINNING},
};

int main(void)
{
    allocator_init();
    return sweep_main(FAULTS, COUNT_OF(FAULTS));
}
