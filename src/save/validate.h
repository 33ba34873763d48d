/* From the text that someone saved to the entry that goes into the store: ids and completion. */
#pragma once

#include "save/session_cache.h"

struct candidate {
    struct entry_key key;
    struct text text;       /* one JSON value, perhaps with a BOM and space around it */
    struct entry *previous; /* the entry that it replaces, or null */
    struct entry *renamed;  /* the entry that is being renamed to `key`, or null */
    struct session_cache *sessions;
};

/*
 * Adds the text as the file is to read: `text` itself, unless something had to be filled in.
 * Fails with ERROR_INVALID and the reason if it cannot be an entry of that name. Changes nothing.
 */
int candidate_validate(struct store *store, const struct candidate *candidate, struct buffer *out,
                       struct error *error);
