/*
 * Keeps a collection's session counter between saves. Counting reads the whole collection, so the
 * result is reused for as long as the store only gains entries that this cache is told of.
 */
#pragma once

#include "model/complete.h"
#include "store/store.h"

/* Start from {0}. End by releasing the counter. */
struct session_cache {
    struct session_counter counter;
    const struct fields *fields; /* null while nothing is kept */
    struct name directory;
    uint64_t generation; /* of the store */
};

const struct session_counter *session_cache_get(struct session_cache *cache, struct store *store,
                                                const char *directory, const struct fields *fields);
/* Call after a save that added `entry`, and replaced or removed nothing. */
void session_cache_note_addition(struct session_cache *cache, struct store *store,
                                 const char *directory, struct text entry);
