/* An entry as Markdown: its title, its date, and each turn under its speaker. */
#pragma once

#include "format/entry_type.h"

/*
 * Adds valid UTF-8 that has no control character but newline and tab, so it is safe for a terminal.
 * `fallback_title` is plain text, for an entry that has no title, and may be missing.
 */
void transcript_render(const struct entry_type *type, struct text entry, struct text fallback_title,
                       struct buffer *out);
/* Likewise, with what the marks stand for, the other branches, and all else that search reads. */
void transcript_render_full(const struct entry_type *type, struct text entry,
                            struct text fallback_title, struct buffer *out);
