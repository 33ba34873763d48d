/* Building a JSON array in a buffer, and putting it into a document. Start from {0}. */
#pragma once

#include "base/buffer.h"

/* Call before adding each element. */
void list_next(struct buffer *list);
/* Call once, after the last element. */
struct text list_close(struct buffer *list);
/* Closes the list and sets the member, or fails the document if the list has failed. */
void list_store(struct buffer *list, struct buffer *document, const char *path);
