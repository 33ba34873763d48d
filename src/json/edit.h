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
/* As json_set, but fails the document if `value` has failed. */
void json_set_built(struct buffer *document, const char *path, const struct buffer *value);
/* Replaces a member of the outermost object, or adds it first. `key` may hold dots. */
void json_set_first(struct buffer *document, struct text key, struct text value);
void json_remove(struct buffer *document, const char *path);

/* Building a JSON array in a buffer, and putting it into a document. Start from {0}. */

void list_add(struct buffer *list, struct text value);
/* Call before writing an element straight into the buffer. */
void list_next(struct buffer *list);
/* Call once, after the last element. */
struct text list_close(struct buffer *list);
/* Closes the list and sets the member, or fails the document if the list has failed. */
void list_store(struct buffer *list, struct buffer *document, const char *path);
