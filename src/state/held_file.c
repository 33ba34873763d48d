#include "state/held_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Asks for no times: once they were asked for, the kernel spends more on a file's next write. */
static int inode_find(const char *path, struct held_file *found)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO, &status) < 0)
        return -errno;
    found->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    found->inode = status.stx_ino;
    return 0;
}

void held_file_set(struct held_file *file, int fd, const char *path)
{
    held_file_release(file);
    file->fd = fd;
    /* By its path, since an overlay may number a descriptor's file differently. */
    if (held_file_is_linked(file))
        (void)inode_find(path, file);
}

void held_file_release(struct held_file *file)
{
    fd_close(&file->fd);
    *file = HELD_FILE_NONE;
}

bool held_file_is_at(const struct held_file *file, const char *path)
{
    struct held_file found = HELD_FILE_NONE;
    const int result = file->fd < 0 ? -ENOENT : inode_find(path, &found);
    if (result < 0)
        return result != -ENOENT && result != -ENOTDIR;
    return found.device == file->device && found.inode == file->inode;
}

bool held_file_is_linked(const struct held_file *file)
{
    struct statx status;
    return file->fd >= 0 &&
           (statx(file->fd, "", AT_EMPTY_PATH, STATX_NLINK, &status) < 0 || status.stx_nlink > 0);
}
