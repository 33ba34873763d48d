/* Making a valid store from the whole entries in a damaged one. Their bytes stay as they are. */
#pragma once

#include "backend/file/load.h"

/* Where an entry stood in the damaged text. */
struct location {
    size_t segment; /* entries with the same number have no damage between them */
    bool is_stale;  /* it lies in a stale tail */
};

#define SEGMENT_NONE SIZE_MAX

/* How much of one collection the damaged text covers. */
struct coverage {
    struct location *locations; /* one for each item */
    size_t opening;             /* the segment that has its start, or SEGMENT_NONE */
    size_t closing;             /* the segment that has its end, or SEGMENT_NONE */
};

/* Start from {0}. It points into the damaged text. */
struct salvage {
    struct image *image;        /* its entries have no names */
    struct coverage *coverages; /* one for each collection */
    struct text *gaps;          /* the parts of the text that were unusable, in order */
    size_t gap_count;
    /* The format's array of deleted ids, as far as the damaged text has it. */
    struct buffer deleted_ids;
    bool is_whole; /* the text begins with a whole store, and only what follows is damaged */
};

/*
 * `reference`, which may be null, is an earlier version of the store. It supplies the members of
 * the envelope that are lost, and shows what entries look like. Fails with -ENODATA if the text,
 * the reference and the options together do not tell what kind of store this was.
 */
int salvage_text(struct salvage *salvage, struct text text, const struct image *reference,
                 const struct load_options *options, struct error *error);
void salvage_release(struct salvage *salvage);
