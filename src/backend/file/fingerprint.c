#include "backend/file/fingerprint.h"

#include "base/io.h"
#include "base/time.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

struct fingerprint fingerprint_of(const struct stat *status)
{
    return (struct fingerprint){status->st_ino, (uint64_t)status->st_size,
                                time_from_timespec(status->st_mtim)};
}

bool fingerprint_equal(struct fingerprint a, struct fingerprint b)
{
    return a.inode == b.inode && a.size == b.size && a.modified == b.modified;
}

/* These refuse a lease whenever the server has not delegated the file, writers or not. */
static bool is_on_network(int fd)
{
    struct statfs volume;
    if (fstatfs(fd, &volume) < 0)
        return false;
    const uint32_t type = (uint32_t)volume.f_type;
    return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

/* A write lease is refused for readers too. */
static enum writers lease_try(int fd, int type)
{
    /* An open in the instant of the lease raises a signal. SIGIO kills; SIGURG is ignored. */
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return WRITERS_UNKNOWN;
    const int result = io_lease(fd, type);
    if (result < 0)
        return result == -EAGAIN && !is_on_network(fd) ? WRITERS_SOME : WRITERS_UNKNOWN;
    return WRITERS_NONE;
}

enum writers lease_take(int fd)
{
    return lease_try(fd, F_RDLCK);
}

/* A lease that is being broken reads as none. */
bool lease_is_wanted(int fd)
{
    return fcntl(fd, F_GETLEASE) == F_UNLCK;
}

void lease_release(int fd)
{
    if (io_lease(fd, F_UNLCK) < 0)
        (void)fcntl(fd, F_SETLEASE, F_UNLCK);
}

enum writers writers_of(int fd)
{
    const enum writers writers = lease_take(fd);
    if (writers != WRITERS_NONE)
        return writers;
    const bool is_wanted = lease_is_wanted(fd);
    lease_release(fd);
    return is_wanted ? WRITERS_SOME : WRITERS_NONE;
}

bool is_open_elsewhere(int fd)
{
    const enum writers others = lease_try(fd, F_WRLCK);
    if (others == WRITERS_NONE)
        lease_release(fd);
    return others == WRITERS_SOME;
}
