#include "cli/mounts.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

void mounted_release(struct mounted *mounted)
{
    free(mounted->store);
    free(mounted->mountpoint);
    *mounted = (struct mounted){0};
}

static void mounted_set(struct mounted *mounted, const struct mntent *mount)
{
    mounted_release(mounted);
    if (strcmp(mount->mnt_type, "fuse.entryfs") != 0)
        return;
    *mounted = (struct mounted){strdup(mount->mnt_fsname), strdup(mount->mnt_dir),
                                hasmntopt(mount, "ro") != NULL};
    if (!mounted->store || !mounted->mountpoint)
        mounted_release(mounted);
}

static bool mounts_find(const char *path, const char *store, struct mounted *mounted)
{
    FILE *const table = setmntent("/proc/self/mounts", "re");
    char line[8 * PATH_MAX];
    struct mntent mount;
    size_t longest = 0;
    while (table && getmntent_r(table, &mount, line, sizeof line)) {
        if (path && path_is_within(path, mount.mnt_dir) && strlen(mount.mnt_dir) >= longest) {
            longest = strlen(mount.mnt_dir);
            mounted_set(mounted, &mount);
        } else if (store && strcmp(mount.mnt_fsname, store) == 0 &&
                   (!mounted->store || mounted->is_read_only)) {
            mounted_set(mounted, &mount);
        }
    }
    if (table)
        endmntent(table);
    return mounted->store != NULL;
}

bool mounts_find_path(const char *path, struct mounted *mounted)
{
    return mounts_find(path, NULL, mounted);
}

bool mounts_find_store(const char *store, struct mounted *mounted)
{
    return mounts_find(NULL, store, mounted);
}

bool mount_is_alive(const char *mountpoint)
{
    struct statfs volume;
    return statfs(mountpoint, &volume) == 0 || (errno != ENOTCONN && errno != ECONNABORTED);
}

static int fusermount_run(const char *mountpoint, bool lazily, struct buffer *said)
{
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) < 0)
        return -errno;
    const char *const arguments[] = {"fusermount3", lazily ? "-uz" : "-u", "--", mountpoint, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    const int result =
        -posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    fd_close(&pipe_ends[1]);
    (void)file_read(pipe_ends[0], 4096, said);
    fd_close(&pipe_ends[0]);
    if (result < 0)
        return result;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0 ? 0 : -EPERM;
}

int mount_detach(const char *mountpoint, bool lazily, struct error *error)
{
    CLEANUP(buffer_release) struct buffer said = {0};
    int result = umount2(mountpoint, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0 ? 0 : -errno;
    if (result == -EPERM)
        result = fusermount_run(mountpoint, lazily, &said);
    if (result == 0)
        return 0;
    const char *const cause = buffer_string(&said);
    if (result == -EBUSY || strstr(cause, "busy"))
        error_describe(error, -EBUSY,
                       "the mount is in use; leave it, close its files ('fuser -vm' lists who has "
                       "any) and try again");
    else if (cause[0])
        error_describe(error, result, "%.*s; unmount as the user who mounted it",
                       (int)strcspn(cause, "\n"), cause);
    else if (result == -ENOENT)
        error_describe(error, result, "fusermount3 is missing; install the fuse3 package");
    else
        error_system(error, result, "unmount it", NULL);
    return error_in_file(error, mountpoint);
}
