/* Changing JSON while every byte that need not change stays as it is. */
#pragma once

#include "json/layout.h"

/*
 * Adds the tokens of `new`, reusing the bytes of `old` wherever the two agree: its spacing, and
 * its spelling of strings, down to the unchanged parts of a changed string. The rest is written in
 * `layout`, inside `depth` containers. `old` may be missing.
 */
void json_splice(struct buffer *out, struct text old, struct text new,
                 const struct json_layout *layout, size_t depth);
