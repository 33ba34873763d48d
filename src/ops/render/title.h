/* What to call an entry in a list. Running out of memory sets `out->failed`. */
#pragma once

#include "ops/search/search.h"

/*
 * Adds the entry's own title, or else the label that its type makes for it, as plain text. Adds
 * nothing if it has neither.
 */
void title_add_own(struct buffer *out, const struct hit *hit);
/* Adds the start of the first text in the entry's transcript, as plain text. */
void title_add_opening(struct buffer *out, const struct hit *hit);
/*
 * Adds one printable line of at most `size` bytes, and an ellipsis if it was cut. The line is the
 * entry's own title, or else the start of its text, or else its file name.
 */
void title_add(struct buffer *out, const struct hit *hit, size_t size);
