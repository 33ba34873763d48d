/*
 * The next sequence number of a session. Finding it means reading the whole collection, so the last
 * answer is kept for as long as the store only gains the entries that it is told of.
 * Start from {0}.
 */
#pragma once

#include "store/store.h"

struct sequence {
    const struct fields *fields; /* null while nothing is kept */
    struct name directory;
    uint64_t session;    /* a json_digest */
    uint64_t generation; /* of the store */
    uint64_t next;
};

uint64_t sequence_next(struct sequence *sequence, struct store *store, const char *directory,
                       const struct fields *fields, struct text session);
/* Call after a save that added `entry`, and replaced or removed nothing. */
void sequence_note_addition(struct sequence *sequence, struct store *store, const char *directory,
                            struct text entry);
