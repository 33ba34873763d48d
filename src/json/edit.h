/*
 * Editing members of the JSON object in a buffer, in the buffer's own layout. The text may have a
 * BOM and space around it. Paths are as for json_get, and a path whose parent is not an object
 * changes nothing. A `value` is valid JSON in any layout, and may point into the buffer.
 */
#pragma once

#include "base/buffer.h"

/* The object itself, to read with json/value.h. Valid until the next edit. */
struct text json_document(const struct buffer *document);

/* Replaces the member, or adds it last. */
void json_set(struct buffer *document, const char *path, struct text value);
void json_set_string(struct buffer *document, const char *path, struct text plain);
void json_set_unsigned(struct buffer *document, const char *path, uint64_t number);
/* Replaces a member of the outermost object, or adds it first. `key` may hold dots. */
void json_set_first(struct buffer *document, struct text key, struct text value);
void json_remove(struct buffer *document, const char *path);
