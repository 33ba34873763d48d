/* Checks and makes the directory under a mount. */
#include "daemon/mountpoint.h"

#include "base/file.h"
#include "daemon/mount_table.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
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

static bool is_channel(const char *given)
{
    enum {
        FUSE_MAJOR = 10,
        FUSE_MINOR = 229
    };
    struct stat status;
    return text_starts_with(text_of(given), TEXT("/dev/fd/")) && stat(given, &status) == 0 &&
           S_ISCHR(status.st_mode) && status.st_rdev == makedev(FUSE_MAJOR, FUSE_MINOR);
}

struct newest_mount {
    const char *store;
    char *mountpoint;
    bool is_unguarded;
};

static void newest_mount_note(void *context, const struct mount_entry *mount)
{
    struct newest_mount *const newest = context;
    if (mount_names_store(mount) && strcmp(mount->store, newest->store) != 0)
        return;
    free(newest->mountpoint);
    newest->mountpoint = strdup(mount->mountpoint);
    newest->is_unguarded = mount->is_unguarded;
}

/*
 * mount.fuse3 has just mounted, and does not say where. Nothing may look at that directory yet:
 * the look would wait for this very process.
 */
static int channel_adopt(struct mountpoint *mountpoint, const char *channel, const char *store,
                         struct error *error)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(store);
    struct newest_mount newest = {.store = resolved};
    if (!resolved)
        return error_no_memory(error);
    mount_table_visit(newest_mount_note, &newest);
    mountpoint->path = newest.mountpoint;
    mountpoint->channel = (int)strtol(path_name(channel), NULL, 10);
    if (!newest.mountpoint)
        return error_set(error, -ENOENT,
                         "no mount of type fuse.entryfs is this store's; unmount it, and give "
                         "fsname= the store's resolved path");
    if (newest.is_unguarded)
        return error_set(error, -EACCES,
                         "every user could change every entry; unmount it, and add "
                         "default_permissions to allow_other and drop_privileges");
    return 0;
}

int mountpoint_check(struct mountpoint *mountpoint, const char *given, const char *store,
                     struct error *error)
{
    if (is_channel(given))
        return channel_adopt(mountpoint, given, store, error);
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
    else if (path_is_within(path, resolved))
        error_describe(error, -EINVAL, "this is inside the store; choose a directory beside it");
    else if (path_is_within(path, state))
        error_describe(error, -EINVAL,
                       "this is inside the store's state; choose another directory");
    else
        return 0;
    return error_in_file(error, given);
}

int mountpoint_prepare(struct mountpoint *mountpoint, struct error *error)
{
    if (mountpoint->channel)
        return 0;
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
