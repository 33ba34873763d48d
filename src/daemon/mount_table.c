#include "daemon/mount_table.h"

#include "base/file.h"
#include "state/paths.h"
#include "store/store.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

void mounted_release(struct mounted *mounted)
{
    free(mounted->store);
    free(mounted->mountpoint);
    *mounted = (struct mounted){0};
}

static bool is_entryfs(const struct mntent *mount)
{
    return strcmp(mount->mnt_type, "fuse.entryfs") == 0;
}

static void mounted_set(struct mounted *mounted, const struct mntent *mount)
{
    mounted_release(mounted);
    if (!is_entryfs(mount))
        return;
    *mounted = (struct mounted){strdup(mount->mnt_fsname), strdup(mount->mnt_dir),
                                hasmntopt(mount, "ro") != NULL};
    if (!mounted->store || !mounted->mountpoint)
        mounted_release(mounted);
}

/* The kernel's table of mounts, oldest first. */
struct table {
    FILE *stream;
    struct mntent row;
    char line[8 * PATH_MAX];
};

static bool table_next(struct table *table)
{
    if (!table->stream)
        table->stream = setmntent("/proc/self/mounts", "re");
    return table->stream &&
           getmntent_r(table->stream, &table->row, table->line, sizeof table->line);
}

static void table_release(struct table *table)
{
    if (table->stream)
        endmntent(table->stream);
}

bool mounts_find_path(const char *path, struct mounted *mounted)
{
    CLEANUP(table_release) struct table table = {0};
    size_t longest = 0;
    while (path && table_next(&table)) {
        if (path_is_within(path, table.row.mnt_dir) && strlen(table.row.mnt_dir) >= longest) {
            longest = strlen(table.row.mnt_dir);
            mounted_set(mounted, &table.row);
        }
    }
    return mounted->store != NULL;
}

/* A bind mount gives a directory a second path. A store's own inode changes with each commit. */
static bool is_same_store(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return true;
    if (strcmp(path_name(a), path_name(b)) != 0)
        return false;
    CLEANUP(pointer_free) char *parent_a = path_parent(a), *parent_b = path_parent(b);
    struct stat status_a, status_b;
    return parent_a && parent_b && stat(parent_a, &status_a) == 0 &&
           stat(parent_b, &status_b) == 0 && status_a.st_dev == status_b.st_dev &&
           status_a.st_ino == status_b.st_ino;
}

bool mounts_find_store(const char *store, struct mounted *mounted)
{
    CLEANUP(table_release) struct table table = {0};
    while (store && table_next(&table))
        if ((!mounted->store || mounted->is_read_only) && is_entryfs(&table.row) &&
            is_same_store(table.row.mnt_fsname, store))
            mounted_set(mounted, &table.row);
    return mounted->store != NULL;
}

void mounts_visit(void (*visit)(void *context, const struct mounted *mounted), void *context)
{
    CLEANUP(table_release) struct table table = {0};
    CLEANUP(mounted_release) struct mounted mounted = {0};
    while (table_next(&table)) {
        mounted_set(&mounted, &table.row);
        if (mounted.store)
            visit(context, &mounted);
    }
}

int mounted_check_state(const struct mounted *mounted, struct error *error)
{
    CLEANUP(pointer_free) char *path = state_path_of(mounted->store);
    if (mounted->is_read_only || !path || access(path, F_OK) == 0 || errno != ENOENT)
        return 0;
    error_describe(
        error, -ENOENT,
        "it has moved since it was mounted, and holds the queued saves; move it back, or "
        "unmount and run 'entryfs sync' on the store at its new path");
    return error_in_file(error, path);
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
