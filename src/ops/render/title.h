/* What to call an entry in a list. Running out of memory fails `out`. */
#pragma once

#include "ops/search/search.h"

/* Adds the entry's own title, or its kind's label, as plain text. Adds nothing if it has none. */
void title_add_own(struct buffer *out, const struct hit *hit);
/* Adds the start of the first text in the entry's transcript, as plain text. */
void title_add_opening(struct buffer *out, const struct hit *hit);
/*
 * Adds one printable line of at most `size` bytes and an ellipsis: the entry's own title, else its
 * opening, else its file's name.
 */
void title_add(struct buffer *out, const struct hit *hit, size_t size);
