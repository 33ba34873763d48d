/* The three-way merge of one entry's file, for git. It compares JSON values, not lines. */
#pragma once

#include "format/entry_type.h"
#include "json/merge_align.h"

enum {
    MERGE_MARKER_SIZE = 7
};

struct merge {
    struct json_sides texts;       /* whole files; the base is empty where both sides added one */
    const struct entry_type *type; /* null for JSON that is no entry */
    unsigned marker_size;          /* at least MERGE_MARKER_SIZE is used */
};

enum merge_outcome {
    MERGE_CLEAN,
    MERGE_CONFLICT,
    MERGE_REFUSED, /* a conflict of the whole entry: `error` gives the reason */
};

/*
 * Adds the merged file and returns an outcome, or -ENOMEM. A clean result is a valid entry, and has
 * our bytes wherever it has our tokens. Any other has conflict markers.
 */
int merge_file(const struct merge *merge, struct buffer *out, struct error *error);
