/* The part of an entry that shows why it matched. */
#pragma once

#include "ops/search/search.h"

struct excerpt_style {
    size_t columns;
    const char *mark_begin; /* these two stand around each match */
    const char *mark_end;
};

/*
 * Adds one printable line around the first match outside the title. Without one, it adds the
 * entry's opening, unless that is the title too.
 */
void excerpt_add(struct buffer *out, const struct query *query, const struct hit *hit,
                 const struct excerpt_style *style);
