/* What becomes of a stored entry when an import brings another version of it. */
#pragma once

#include "model/resolve.h"
#include "store/imports/bases.h"

struct update {
    const struct entry_type *type;
    struct entry *stored;
    struct entry *incoming;
    const struct import_base *base;
    enum author author; /* AUTHOR_IMPORT or AUTHOR_IMPORT_REPLACING */
    bool may_merge;
};

/*
 * Adds the entry's new value, or nothing if it stays as it is, and notes the rest in `arrival`.
 * Returns an enum resolution, or -ENOMEM.
 */
int update_resolve(const struct update *update, struct buffer *value, struct arrival *arrival,
                   struct error *error);
