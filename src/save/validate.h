/*
 * Validating a saved entry: its type's rules, and that its id matches its file's name. What the
 * writer left out, the id included, is filled in.
 */
#pragma once

#include "save/session_cache.h"

struct candidate {
    struct entry_key key;
    struct text text;       /* one JSON value, perhaps with a BOM and space around it */
    struct entry *previous; /* the entry that it replaces, or null */
    struct entry *renamed;  /* the entry that is being renamed to `key`, or null */
    struct session_cache *sessions;
    bool keeps_label; /* `renamed` is moved by a former name, as a temporary file is */
};

/*
 * Adds to `out` the text that the file is to have: `text` itself, unless something had to be filled
 * in. Fails with ERROR_INVALID and the reason if it cannot be an entry of that name. Does not
 * change the store.
 */
int candidate_validate(struct store *store, const struct candidate *candidate, struct buffer *out,
                       struct error *error);
