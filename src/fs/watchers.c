#include "fs/watchers.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The limit for the paths of one batch. A watcher that sees this many rereads the directory. */
enum {
    PATH_BYTES_MAX = 16 << 10
};

/*
 * The inode number of every stand-in: below those of entries, and far above those of real files.
 * The child removes only files that have it. So it harms nothing if the mount goes away meanwhile,
 * and its paths come to lead elsewhere.
 */
#define STAND_IN_INODE UINT64_C(4611686018427387903)
#define STAND_IN_INODE_TEXT "4611686018427387903"

/* A command line: the program, the words before the paths, and those after. Both end in null. */
struct child_command {
    const char *program;
    const char *before[5];
    const char *after[6];
};

static const struct child_command TOUCH = {"/bin/touch", {"touch", "-c", "-m", "--"}, {NULL}};
static const struct child_command REMOVE = {
    "/usr/bin/find", {"find"}, {"-maxdepth", "0", "-inum", STAND_IN_INODE_TEXT, "-delete"}};

static pid_t child_spawn(const struct child_command *command, const struct buffer *paths)
{
    const char *arguments[PATH_BYTES_MAX / 8 + 16] = {0};
    size_t count = 0;
    for (const char *const *word = command->before; *word; word++)
        arguments[count++] = *word;
    for (const char *path = paths->data;
         path < paths->data + paths->size && count + COUNT_OF(command->after) < COUNT_OF(arguments);
         path += strlen(path) + 1)
        arguments[count++] = path;
    for (const char *const *word = command->after; *word; word++)
        arguments[count++] = *word;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char *const no_environment[] = {NULL};
    pid_t child = 0;
    const int result = posix_spawn(&child, command->program, &actions, NULL,
                                   (char *const *)arguments, no_environment);
    posix_spawn_file_actions_destroy(&actions);
    return result == 0 ? child : 0;
}

/* Takes the lock. Empties `paths`, and waits for the child. */
static void child_run(struct fs *fs, const struct child_command *command, struct buffer *paths)
{
    struct lock *locked = lock_take(&fs->lock);
    const pid_t child = fs->watchers.process =
        fs->is_serving && paths->size > 0 && !paths->failed ? child_spawn(command, paths) : 0;
    buffer_release(paths);
    lock_release(&locked);
    if (child == 0)
        return;
    siginfo_t ended;
    (void)TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT));
    locked = lock_take(&fs->lock);
    fs->watchers.process = 0;
    lock_release(&locked);
    (void)waitpid(child, NULL, 0);
}

struct telling {
    struct work_item item;
    struct fs *fs;
};

static void telling_run(struct work_item *item)
{
    struct fs *const fs = ((const struct telling *)item)->fs;
    struct lock *locked = lock_take(&fs->lock);
    CLEANUP(buffer_release) struct buffer deleted = fs->watchers.deleted;
    CLEANUP(buffer_release) struct buffer changed = fs->watchers.changed;
    fs->watchers.deleted = fs->watchers.changed = (struct buffer){0};
    fs->watchers.is_queued = false;
    lock_release(&locked);
    child_run(fs, &TOUCH, &changed);
    child_run(fs, &REMOVE, &deleted);
}

void watchers_note_name(struct fs *fs, const struct node *directory, const char *name, bool exists)
{
    struct buffer *const paths = exists ? &fs->watchers.changed : &fs->watchers.deleted;
    const char *const above = directory->parent->name;
    if (fs->info->is_writable && paths->size < PATH_BYTES_MAX)
        buffer_printf(paths, "%s/%s%s%s/%s%c", fs->options.mountpoint, above, above[0] ? "/" : "",
                      directory->name, name, 0);
}

void watchers_note_change(struct fs *fs, struct entry_key key)
{
    /* Nobody can be watching a directory that the kernel does not know. */
    const struct node *const directory = node_child(fs->root, key.directory);
    CLEANUP(file_release) struct file file = {0};
    if (directory)
        watchers_note_name(fs, directory, key.name, store_find(fs->store, key, &file));
}

void watchers_tell(struct fs *fs)
{
    if (!fs->is_serving || fs->watchers.is_queued ||
        fs->watchers.changed.size + fs->watchers.deleted.size == 0)
        return;
    struct telling *const telling = malloc(sizeof *telling);
    if (!telling)
        return;
    *telling = (struct telling){{NULL, telling_run}, fs};
    fs->watchers.is_queued = true;
    work_queue_push(&fs->notifier, &telling->item);
}

bool watchers_own_request(const struct request *request)
{
    return request->thread != 0 && request->thread == request->fs->watchers.process;
}

static int stand_in_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    *status = stat_plain(fs, node, S_IFREG, 0, 0);
    status->st_ino = STAND_IN_INODE;
    *timeout = 0;
    return 0;
}

static const struct node_class CLASS_STAND_IN = {.stat = stand_in_stat};

int watchers_lookup_stand_in(struct fs *fs, struct node *directory, const char *name,
                             struct found *found)
{
    *found = (struct found){node_new(fs, &CLASS_STAND_IN, directory, name), 0};
    return found->node ? 0 : -ENOMEM;
}
