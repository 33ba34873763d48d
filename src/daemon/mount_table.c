/* Reads /proc/self/mounts, and unmounts by umount2 or fusermount3. */
#include "daemon/mount_table.h"

#include "base/file.h"
#include "state/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

void mount_entry_release(struct mount_entry *mount)
{
    free(mount->store);
    free(mount->mountpoint);
    *mount = (struct mount_entry){0};
}

bool mount_names_store(const struct mount_entry *mount)
{
    return mount->store[0] == '/';
}

static bool is_entryfs(const struct mntent *row)
{
    return strcmp(row->mnt_type, "fuse.entryfs") == 0;
}

/* The kernel escapes a # in a mount's source, which getmntent does not undo. */
static char *source_copy(const char *source)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    for (const char *escape; (escape = strstr(source, "\\043")); source = escape + 4)
        buffer_printf(&plain, "%.*s#", (int)(escape - source), source);
    buffer_add_string(&plain, source);
    return buffer_take(&plain);
}

static void mount_entry_set(struct mount_entry *mount, const struct mntent *row)
{
    mount_entry_release(mount);
    if (!is_entryfs(row))
        return;
    *mount = (struct mount_entry){
        source_copy(row->mnt_fsname), strdup(row->mnt_dir), hasmntopt(row, "ro") != NULL,
        hasmntopt(row, "allow_other") && !hasmntopt(row, "default_permissions")};
    if (!mount->store || !mount->mountpoint)
        mount_entry_release(mount);
}

/* Reads the kernel's table of mounts, oldest first. */
struct mount_table {
    FILE *stream;
    struct mntent row;
    char line[8 * PATH_MAX];
};

static bool mount_table_next(struct mount_table *table)
{
    if (!table->stream)
        table->stream = setmntent("/proc/self/mounts", "re");
    return table->stream &&
           getmntent_r(table->stream, &table->row, table->line, sizeof table->line);
}

static void mount_table_release(struct mount_table *table)
{
    if (table->stream)
        endmntent(table->stream);
}

bool mount_table_find_path(const char *path, struct mount_entry *mount)
{
    CLEANUP(mount_table_release) struct mount_table table = {0};
    size_t longest = 0;
    while (path && mount_table_next(&table)) {
        if (path_is_within(path, table.row.mnt_dir) && strlen(table.row.mnt_dir) >= longest) {
            longest = strlen(table.row.mnt_dir);
            mount_entry_set(mount, &table.row);
        }
    }
    return mount->store != NULL;
}

/* Paths may differ, because of bind mounts. So compare the file's name and its directory's inode;
 * the file's own inode changes with each commit. */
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

bool mount_table_find_store(const char *store, struct mount_entry *mount)
{
    CLEANUP(mount_table_release) struct mount_table table = {0};
    while (store && mount_table_next(&table)) {
        if ((mount->store && !mount->is_read_only) || !is_entryfs(&table.row))
            continue;
        CLEANUP(pointer_free) char *source = source_copy(table.row.mnt_fsname);
        if (source && is_same_store(source, store))
            mount_entry_set(mount, &table.row);
    }
    return mount->store != NULL;
}

void mount_table_visit(void (*visit)(void *context, const struct mount_entry *mount), void *context)
{
    CLEANUP(mount_table_release) struct mount_table table = {0};
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    while (mount_table_next(&table)) {
        mount_entry_set(&mount, &table.row);
        if (mount.store)
            visit(context, &mount);
    }
}

int mount_check_state(const struct mount_entry *mount, struct error *error)
{
    if (!mount_names_store(mount)) {
        error_describe(error, -EINVAL,
                       "this mount does not name its store; name the store instead, unmount with "
                       "umount, or add fsname=STORE to drop_privileges");
        return error_in_file(error, mount->mountpoint);
    }
    CLEANUP(pointer_free) char *path = state_path_of(mount->store);
    if (mount->is_read_only || !path || access(mount->store, F_OK) == 0 ||
        access(path, F_OK) == 0 || errno != ENOENT)
        return 0;
    error_describe(
        error, -ENOENT,
        "it has moved since it was mounted, and holds the queued saves; move it back, or "
        "unmount and run 'entryfs sync' on the store at its new path. If it was removed, make "
        "its directory again, or copy the entries out of the mount");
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
