/* Measuring decoded text as JavaScript does, for owners that are written in it. */
#pragma once

#include "base/buffer.h"

/* In UTF-16 units. */
size_t utf16_length(struct text text);
/* Adds text.slice(0, units), which may end in half of a surrogate pair. */
void utf16_add_front(struct buffer *out, struct text text, size_t units);
/* text.split(/\s+/).length */
size_t utf16_count_pieces(struct text text);
