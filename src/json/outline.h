/*
 * The outline of a JSON value: the same value with each line of each string and key replaced by a
 * hash. It holds none of the text, yet can serve as the base of a merge. A merge only compares the
 * base with the two sides, so any line that matters can be taken back from them.
 */
#pragma once

#include "base/buffer.h"

/* Adds the outline of a valid value, which may be an outline already, or partly one. */
void json_outline(struct buffer *out, struct text value);
/* Adds `outline` with every line put back that occurs in one of the `count` values. */
void json_outline_fill(struct buffer *out, struct text outline, const struct text *values,
                       size_t count);
/* Whether the value may have a hash in place of a line. */
bool json_is_outline(struct text value);
