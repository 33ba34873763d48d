/*
 * What the speakers of a query's "role:" filters said in an entry. They are those that any filter
 * names, or everyone if all the filters are negated, but for those that a negated one names.
 */
#pragma once

#include "ops/search/query.h"

/*
 * Adds their texts, on every branch, as JSON strings with space between them. Returns 1 if they
 * have a turn at all, 0 if not, or -ENOMEM.
 */
int speech_gather(const struct query *query, const struct entry_type *type, struct text entry,
                  struct buffer *out);
