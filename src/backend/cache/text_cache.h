/*
 * Keeps entries' texts off the heap, in private files (segment.h) that the kernel may page out. The
 * owner's own file will not do: it can change at any time, and the history, the trash, merges and
 * open files all need a version after it has left the store.
 *
 * The cache only writes. Each entry holds its segment, and stays readable after the cache is
 * released. A text that cannot be written, for lack of room or any other reason, stays on the heap.
 * One thread at a time may use a cache.
 */
#pragma once

#include "model/changeset.h"

enum cache_use {
    /* For a JSON store. Entries borrow their texts from a mapping, and so count as loaded. */
    CACHE_MAPS,
    /* For a database. Entries are unloaded, and the files may lie with the temporary files. */
    CACHE_UNLOADS,
};

/* Start from {.neighbour, .use}, and end with text_cache_release. */
struct text_cache {
    const char *neighbour; /* the store, beside which the files lie; borrowed */
    enum cache_use use;
    uint64_t store_size; /* keep it up to date; room for twice that is left on the disk */
    uint64_t churn;      /* bytes of the entries that came or went since it was last tidied */
    uint64_t withdrawn;  /* segments_count_withdrawn at that time */
    struct segment *current;
    bool has_failed; /* since then, so it does not try again */
};

void text_cache_release(struct text_cache *cache);
/* Swaps each entry for a twin in the cache, unless it is there. To be unloaded, it needs a name. */
void text_cache_take(struct text_cache *cache, struct item *items, size_t count,
                     const struct entry_type *type);
/* The same for one entry. It tries even after a failure. */
void text_cache_take_one(struct text_cache *cache, struct entry **entry,
                         const struct entry_type *type);

/* Counts the changes as churn. */
void text_cache_note(struct text_cache *cache, const struct changeset *changeset);
/*
 * Once there is enough churn: a copy of the image with all its texts in the cache, and none in a
 * segment that is half unused or withdrawn, which can then go. Null if no entry has moved.
 */
struct image *text_cache_tidy(struct text_cache *cache, const struct image *image);
