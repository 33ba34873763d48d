/* The part of an entry that shows why it matched. */
#pragma once

#include "ops/search/search.h"

struct excerpt_style {
    size_t columns;
    const char *mark_begin; /* these two are put around each match */
    const char *mark_end;
};

/*
 * Adds one printable line around the first match that the title does not show already. If there is
 * none, it adds the start of the entry's text, unless that is the same as the title.
 */
void excerpt_add(struct buffer *out, const struct query *query, const struct hit *hit,
                 const struct excerpt_style *style);
