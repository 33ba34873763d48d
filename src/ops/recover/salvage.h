/* Making a valid store of the whole entries in a damaged one. Their bytes stay as they are. */
#pragma once

#include "backend/file/load.h"

/* Where an entry stood in the damaged text. */
struct location {
    size_t segment; /* entries with the same number have no damage between them */
    bool is_stale;  /* it is left over from a longer text that was written over */
};

#define SEGMENT_NONE SIZE_MAX

/* What the damaged text has of one collection. */
struct coverage {
    struct location *locations; /* one for each item */
    size_t opening;             /* the stretch in which it starts, or SEGMENT_NONE */
    size_t closing;             /* likewise, where it ends */
};

/* Start from {0}. It points into the damaged text. */
struct salvage {
    struct image *image;        /* its entries have no names */
    struct coverage *coverages; /* one for each collection */
    struct text *gaps;          /* what was not used, in order */
    size_t gap_count;
    struct buffer deleted_ids; /* the format's list of them, as far as the text itself has it */
    bool is_whole;             /* a whole store came first, and only what follows it is damage */
};

/*
 * `reference`, which may be null, is an earlier version of the store. It supplies the members of
 * the envelope that are lost, and shows what entries look like. Fails with -ENODATA if the text,
 * the model and the options together do not tell what kind of store this was.
 */
int salvage_text(struct salvage *salvage, struct text text, const struct image *reference,
                 const struct load_options *options, struct error *error);
void salvage_release(struct salvage *salvage);
