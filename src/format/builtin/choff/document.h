/* The "choffDocument" of a CHOFF entry: its content's markers, and where they stand. */
#pragma once

#include "base/buffer.h"
#include "format/builtin/choff/marker.h"

/* `content` is decoded, and does not lie in the buffer that is changed. */

/* Adds a whole choffDocument. */
void choff_document_add(struct buffer *out, struct text content);
/* Adds the array of MARKER_CONTEXT or of MARKER_STATE. Returns its length. */
size_t choff_document_add_markers(struct buffer *out, struct text content, enum marker_type type);
/*
 * Parses contexts and simple states again. Other markers get their new positions, or are dropped if
 * their text is gone.
 */
void choff_document_refresh(struct buffer *entry, struct text content);
