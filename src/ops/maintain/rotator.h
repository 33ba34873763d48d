/* Rotating a store on disk. The archive is made durable before the store shrinks. */
#pragma once

#include "store/rewrite.h"

/* Set the first three, and start the rest from zero. */
struct rotator {
    struct store *store;
    uint64_t limit;
    bool is_dry; /* writes no archive, so the rewrite must not be committed */

    char *archive_path; /* null until an archive is written; it stays if the commit fails */
    size_t moved;
    size_t kept;
    uint64_t live_size;
};

/* The change to give to store_rewrite. */
struct rewrite rotator_rewrite(struct rotator *rotator);
void rotator_release(struct rotator *rotator);
