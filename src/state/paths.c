#include "state/paths.h"

#include "base/file.h"
#include "base/io.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

char *store_resolve(const char *path)
{
    char *resolved = path_absolute(path);
    for (int links = 0; resolved && links < 40; links++) {
        char target[PATH_MAX];
        const ssize_t size = readlink(resolved, target, sizeof target - 1);
        if (size < 0)
            break;
        target[size] = '\0';
        CLEANUP(pointer_free) char *parent = path_parent(resolved);
        CLEANUP(pointer_free) char *next = parent ? path_printf("%s/%s", parent, target) : NULL;
        free(resolved);
        resolved = next ? path_absolute(target[0] == '/' ? target : next) : NULL;
    }
    return resolved;
}

char *store_state_path(const char *path)
{
    CLEANUP(pointer_free) char *resolved = store_resolve(path);
    return resolved ? path_printf("%s.entryfs", resolved) : NULL;
}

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

void state_hand_over(const char *path, const struct stat *store)
{
    /* If this fails, root can still use the state. */
    if (geteuid() == 0 && store->st_uid != 0 && lchown(path, store->st_uid, store->st_gid) < 0)
        return;
}

static int part_make(const char *state_path, const char *name, mode_t mode, const char *content,
                     const struct stat *store)
{
    CLEANUP(pointer_free) char *path = path_printf("%s/%s", state_path, name);
    if (!path)
        return -ENOMEM;
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK;
    CLEANUP(fd_close) int fd = content ? io_open(path, flags, mode) : -1;
    int result = content ? fd : io_mkdir(path, mode);
    if (result < 0)
        return result == -EEXIST ? 0 : result;
    /* A file that is there but empty is as good as new: a crash or state_lock left it. */
    struct stat status = {0};
    result = content ? io_fstat(fd, &status) : 0;
    if (result < 0 || status.st_size > 0)
        return result;
    state_hand_over(path, store);
    return content && content[0] ? file_write(fd, text_of(content)) : 0;
}

int state_prepare(const char *state_path, const struct stat *store, struct error *error)
{
    /* Whoever may read the store may enter the mount's root, given allow_other. */
    const mode_t readers = store->st_mode & 0044;
    const struct {
        const char *name;
        mode_t mode;
        const char *content;
    } parts[] = {
        {".gitignore", 0600, "*\n"},
        {"lock", 0600, ""},
        {"state.db", 0600, ""},
        {"backups", 0700, NULL},
        {"files", 0700 | readers | readers >> 2, NULL},
    };
    struct stat status;
    int result = io_stat(state_path, &status);
    if (result == 0 && (status.st_mode & 0077) && chmod(state_path, 0700) < 0)
        result = -errno;
    for (size_t i = 0; i < COUNT_OF(parts) && result == 0; i++)
        result = part_make(state_path, parts[i].name, parts[i].mode, parts[i].content, store);
    /*
     * Every time, since an earlier process may have died before its syncs. The second also makes
     * its last rename of the store durable, before replay shortens the queue.
     */
    CLEANUP(pointer_free) char *inside = path_printf("%s/state.db", state_path);
    if (result == 0)
        result = inside ? file_sync_parent(inside) : -ENOMEM;
    if (result == 0)
        result = file_sync_parent(state_path);
    return result < 0 ? error_system(error, result, "set it up", state_path) : 0;
}

int state_lock(const char *state_path, struct error *error)
{
    CLEANUP(pointer_free) char *path = path_printf("%s/lock", state_path);
    if (!path)
        return error_no_memory(error);
    int fd = io_open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_system(error, fd, "open it", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    const int result = -errno;
    fd_close(&fd);
    if (result != -EWOULDBLOCK)
        return error_system(error, result, "lock it", path);
    return error_set(error, ERROR_BUSY,
                     "another entryfs process has this store open; use its mount, or unmount it");
}
