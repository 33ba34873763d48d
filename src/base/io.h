/*
 * The seam for store I/O: one system call each, returning a negative errno on failure.
 *
 * io.c holds nothing else, so that fault tests can put their own functions in between with the
 * linker's --wrap. SQLite's I/O has its own seam, the VFS.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Adds O_CLOEXEC. Returns the descriptor. */
int io_open(const char *path, int flags, mode_t mode);
ssize_t io_read(int fd, void *data, size_t size);
ssize_t io_read_at(int fd, void *data, size_t size, uint64_t offset);
ssize_t io_write(int fd, const struct iovec *pieces, int count);
int io_sync(int fd);
/* `flags` as for sync_file_range. A size of 0 reaches to the end of the file. */
int io_sync_range(int fd, uint64_t offset, uint64_t size, unsigned flags);
int io_stat(const char *path, struct stat *status);
int io_fstat(int fd, struct stat *status);
/* `flags` as for renameat2. */
int io_rename(const char *from, const char *to, unsigned flags);
int io_link(const char *from, const char *to);
int io_unlink(const char *path);
int io_mkdir(const char *path, mode_t mode);
int io_chmod(int fd, mode_t mode);
int io_chown(int fd, uid_t user, gid_t group);
/* F_SETLEASE with F_RDLCK, F_WRLCK or F_UNLCK. */
int io_lease(int fd, int type);
