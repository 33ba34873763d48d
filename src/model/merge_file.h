/* The three-way merge of an entry, by its format's rules: for the store, and for git. */
#pragma once

#include "format/entry_type.h"
#include "json/merge.h"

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
 * our bytes wherever it has our tokens. Any other has conflict markers. If one file is the base,
 * byte for byte, the result is the other.
 */
int merge_file(const struct merge *merge, struct buffer *out, struct error *error);
/*
 * Adds the merge of valid values, whose base may be missing, without markers: `winner`,
 * JSON_MERGE_OURS or _THEIRS, gets what both changed. The result may have any layout. MERGE_REFUSED
 * if they do not join to a valid entry, or if `out` has failed.
 */
enum merge_outcome merge_entry(struct json_sides values, const struct entry_type *type,
                               enum json_merge_strategy winner, struct buffer *out);
