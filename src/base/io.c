/* The system calls behind io.h. Add nothing else here: fault tests wrap every function. */
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static ssize_t outcome(ssize_t result)
{
    return result < 0 ? -errno : result;
}

int io_open(const char *path, int flags, mode_t mode)
{
    return (int)outcome(TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC, mode)));
}

ssize_t io_read(int fd, void *data, size_t size)
{
    return outcome(TEMP_FAILURE_RETRY(read(fd, data, size)));
}

ssize_t io_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    return outcome(TEMP_FAILURE_RETRY(pread(fd, data, size, (off_t)offset)));
}

ssize_t io_write(int fd, const struct iovec *pieces, int count)
{
    return outcome(TEMP_FAILURE_RETRY(writev(fd, pieces, count)));
}

int io_sync(int fd)
{
    return (int)outcome(fsync(fd));
}

int io_sync_range(int fd, uint64_t offset, uint64_t size, unsigned flags)
{
    return (int)outcome(sync_file_range(fd, (off_t)offset, (off_t)size, flags));
}

int io_stat(const char *path, struct stat *status)
{
    return (int)outcome(stat(path, status));
}

int io_fstat(int fd, struct stat *status)
{
    return (int)outcome(fstat(fd, status));
}

int io_rename(const char *from, const char *to, unsigned flags)
{
    return (int)outcome(renameat2(AT_FDCWD, from, AT_FDCWD, to, flags));
}

int io_link(const char *from, const char *to)
{
    return (int)outcome(link(from, to));
}

int io_unlink(const char *path)
{
    return (int)outcome(unlink(path));
}

int io_mkdir(const char *path, mode_t mode)
{
    return (int)outcome(mkdir(path, mode));
}

int io_chmod(int fd, mode_t mode)
{
    return (int)outcome(fchmod(fd, mode));
}

int io_chown(int fd, uid_t user, gid_t group)
{
    return (int)outcome(fchown(fd, user, group));
}

int io_lease(int fd, int type)
{
    return (int)outcome(fcntl(fd, F_SETLEASE, type));
}
