/*
 * Keeping the lines that a save's writer has not seen. The store merges a save with the version
 * that its process read. But a copy that was made earlier, and comes back through another process,
 * has no such base, and would cut off what the owner has appended since.
 *
 * So the save is compared with the versions of the file that have been read at all. It stems from
 * one of those if it has that one's `updated`. Where the later lines carry no time, it must also be
 * no longer than that version, and differ from it: else it may remove those lines on purpose.
 *
 * If no such version is remembered, as after a remount, `updated` alone places the copy: it has
 * seen the file up to the record with that time.
 */
#pragma once

#include "backend/directory/stand_in.h"

/* Adds those lines to `document`, which replaces the entry `present` of the file `stored`. */
void unseen_add(struct buffer *document, struct text present, const struct stand_in *stored,
                const struct directory_format *format);
