/* Timed file operations, and looking at what they left. */
#pragma once

#include "base/buffer.h"

/* Each returns how long it took. */

/* Open, truncate, write in pieces of at most `piece` bytes, close. */
int64_t time_write(const char *path, struct text text, size_t piece);
/* The same in one piece, with an fsync before the close. */
int64_t time_write_synced(const char *path, struct text text);
/* Open, read to the end, close. Replaces what `out` holds. */
int64_t time_read(const char *path, struct buffer *out);
int64_t time_sync_directory(const char *path);

int64_t size_of_file(const char *path);
size_t count_in_text(struct text text, const char *word);
size_t count_in_file(const char *path, const char *word);
