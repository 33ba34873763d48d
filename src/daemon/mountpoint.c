/* Checks and makes the directory under a mount. */
#include "daemon/mountpoint.h"

#include "base/file.h"
#include "daemon/mount_table.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int dead_mounts_clear(const char *path, struct error *error)
{
    for (;;) {
        CLEANUP(mount_entry_release) struct mount_entry mount = {0};
        if (!mount_table_find_path(path, &mount) || strcmp(mount.mountpoint, path) != 0)
            return 0;
        if (mount_is_alive(path))
            return error_set(error, -EBUSY,
                             "%s is mounted here already; unmount it, or choose another directory",
                             mount.store);
        if (mount_detach(path, true, error) < 0)
            return error->code;
    }
}

int mountpoint_check(struct mountpoint *mountpoint, const char *given, const char *store,
                     struct error *error)
{
    mountpoint->path = path_resolve(given);
    CLEANUP(pointer_free) char *resolved = path_resolve(store);
    CLEANUP(pointer_free) char *as_given = path_absolute(store);
    CLEANUP(pointer_free) char *state = state_path_of(store);
    const char *const path = mountpoint->path;
    if (!path || !resolved || !as_given || !state)
        return error_no_memory(error);
    struct stat status;
    if (dead_mounts_clear(path, error) < 0)
        return error_in_file(error, given);
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        error_describe(error, -ENOTDIR,
                       "this is not a directory; the store comes first, then the mountpoint");
    else if (path_is_within(resolved, path) || path_is_within(as_given, path))
        error_describe(error, -EINVAL,
                       "a mount here would cover the store; choose a directory beside it");
    else if (path_is_within(path, state))
        error_describe(error, -EINVAL,
                       "this is inside the store's state; choose another directory");
    else
        return 0;
    return error_in_file(error, given);
}

int mountpoint_prepare(struct mountpoint *mountpoint, struct error *error)
{
    const char *const path = mountpoint->path;
    int result = file_make_directories(path, 0777);
    mountpoint->is_new = result > 0;
    struct stat status;
    if (result >= 0 && stat(path, &status) < 0)
        result = -errno;
    if (result >= 0 && (mountpoint->is_new || (status.st_mode & 0777) == 0)) {
        if (chmod(path, 0700) == 0)
            mountpoint->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        result = mountpoint->fd < 0 ? -errno : 0;
    }
    return result < 0 ? error_system(error, result, "use it as a mountpoint", path) : 0;
}

void mountpoint_seal(struct mountpoint *mountpoint)
{
    if (mountpoint->fd >= 0)
        (void)fchmod(mountpoint->fd, 0);
    fd_close(&mountpoint->fd);
    mountpoint->is_new = false;
}

void mountpoint_release(struct mountpoint *mountpoint)
{
    if (mountpoint->is_new)
        (void)rmdir(mountpoint->path);
    mountpoint_seal(mountpoint);
    free(TAKE(mountpoint->path));
}
