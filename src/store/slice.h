/*
 * Work on many entries is done in slices, so that no read or save waits for all of it. Each slice
 * takes its locks with lock_take_in_turn or queue_begin, and leaves the store in a state in which a
 * save may come, or the process end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each comes to a few milliseconds at most. */
enum {
    SLICE_SLOTS = 2048,    /* for work in memory */
    SLICE_ENTRIES = 256,   /* for work on state.db */
    SLICE_BYTES = 2 << 20, /* of the texts of those entries */
};

/* Where the slice that begins at `start` ends, if there are `count` things in all. */
static inline size_t slice_end(size_t start, size_t count, size_t most)
{
    return count - start < most ? count : start + most;
}

/* How much a slice of work on state.db has so far. Start from {0}. */
struct slice {
    size_t entries;
    size_t bytes;
};

static inline void slice_add(struct slice *slice, size_t bytes)
{
    slice->entries++;
    slice->bytes += bytes;
}

static inline bool slice_is_full(const struct slice *slice)
{
    return slice->entries >= SLICE_ENTRIES || slice->bytes >= SLICE_BYTES;
}
