/* Whole-file operations and paths, on top of the I/O seam. All return a negative errno. */
#pragma once

#include "base/buffer.h"

#include <sys/uio.h>

/* Writes everything, through short writes. Changes `pieces`. */
int file_write_pieces(int fd, struct iovec *pieces, size_t count);
int file_write(int fd, struct text text);
/*
 * For a large file that is written from start to end, and then synced. Call it after each
 * WRITE_BEHIND_SIZE bytes: it sends those to the disk, and waits for the ones before. So the disk
 * works while the file is being written, and another file's sync never queues behind all of it.
 * A failure is that of a write, which the file's own sync would not report again.
 */
#define WRITE_BEHIND_SIZE ((size_t)2 << 20)
int file_write_behind(int fd);
/* Adds the rest of the file to `out`. -EFBIG once `out` would pass `limit`. */
int file_read(int fd, size_t limit, struct buffer *out);
int file_read_path(const char *path, size_t limit, struct buffer *out);
/* Makes the directory entry for `path` durable. */
int file_sync_parent(const char *path);
/* Makes a directory and its missing parents. Returns 1 if it made `path`, 0 if it was there. */
int file_make_directories(const char *path, mode_t mode);
/* Gives `to` the owner, group, mode, ACL and extended attributes of `from`. */
int file_copy_access(int from, int to);
/* Renames without replacing: -EEXIST if `to` is taken. */
int file_rename_new(const char *from, const char *to);

/* These return a string for the caller to free, or null without memory. */
char *path_printf(const char *format, ...) PRINTF_LIKE(1, 2);
char *path_parent(const char *path);
/* Makes the path absolute, and resolves nothing. */
char *path_from_root(const char *path);
/* Makes the path absolute and resolves links in its directory, but not in its last component. */
char *path_absolute(const char *path);
/* Also follows the last component if it is a link, even to a file that is missing. */
char *path_resolve(const char *path);

/* The part after the last slash. */
const char *path_name(const char *path);
/* Whether `path` is `directory` or lies below it. Both must be resolved. */
bool path_is_within(const char *path, const char *directory);
