#include "backend/file/writability.h"

#include "base/file.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool can_write(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

const char *store_obstacle(const char *path, const struct stat *status)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    struct statx extra = {0};
    (void)statx(AT_FDCWD, path, 0, 0, &extra);
    if (!can_write(path) && errno == EROFS)
        return "it is on a read-only filesystem; copy it to a writable one";
    if (extra.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return "it is a bind mount, which cannot be renamed over; bind its directory instead";
    if (extra.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        return "it is immutable or append-only; lift that with chattr";
    if (!(status->st_mode & 0222) || !can_write(path))
        return "it is read-only; make it writable with chmod";
    if (parent && !can_write(parent))
        return "its directory is read-only, so it cannot be renamed over; make that writable";
    if (geteuid() != 0 && status->st_uid != geteuid())
        return "it is another user's, and a new version could not be; run entryfs as that user";
    if (geteuid() != 0 && status->st_gid != getegid() && !group_member(status->st_gid)) {
        struct stat directory;
        if (!parent || io_stat(parent, &directory) < 0 || !(directory.st_mode & S_ISGID) ||
            directory.st_gid != status->st_gid)
            return "you are not in its group, which a new version must keep; change that with "
                   "chgrp";
    }
    return NULL;
}
