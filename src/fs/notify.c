#include "fs/notify.h"

#include "fs/collection.h"
#include "fs/side/names.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The limit for the paths of one batch. A watcher that sees this many rereads the directory. */
enum {
    TOUCH_BYTES_MAX = 16 << 10
};

struct notice {
    struct work_item item;
    struct fs *fs;
    fuse_ino_t directory;
    char name[]; /* empty for the directory itself */
};

static void notice_run(struct work_item *item)
{
    const struct notice *const notice = (const struct notice *)item;
    assert(!lock_is_held(RANK_FS)); /* the kernel may make this wait for a request */
    struct fuse_session *const session = notice->fs->session;
    /* These fail if the kernel has nothing cached, and then there is nothing to do. */
    if (notice->name[0])
        (void)fuse_lowlevel_notify_inval_entry(session, notice->directory, notice->name,
                                               strlen(notice->name));
    else
        (void)fuse_lowlevel_notify_inval_inode(session, notice->directory, 0, 0);
}

static void notice_send(struct fs *fs, void (*run)(struct work_item *),
                        const struct node *directory, const char *name)
{
    assert(lock_is_held(RANK_FS));
    const size_t size = strlen(name) + 1;
    struct notice *const notice = fs->is_serving ? malloc(sizeof *notice + size) : NULL;
    if (!notice)
        return;
    *notice = (struct notice){{NULL, run}, fs, node_id(fs, directory)};
    memcpy(notice->name, name, size);
    work_queue_push(&fs->notifier, &notice->item);
}

void notify_name_changed(struct fs *fs, struct node *directory, const char *name)
{
    struct node *const node = node_child(directory, name);
    if (node)
        node_detach(node);
    notice_send(fs, notice_run, directory, name);
}

static void entry_name_forget(struct fs *fs, struct entry_key key)
{
    struct node *const directory = node_child(fs->root, key.directory);
    if (node_child(directory, key.name))
        notify_name_changed(fs, directory, key.name);
}

static void collection_changed(struct fs *fs, const char *name)
{
    struct node *const directory = node_child(fs->root, name);
    const bool is_gone = !directory_holds_collection(fs, fs->root, name);
    collection_restore(fs, name);
    /*
     * If the real directory stayed, files saved in it would silently become side files. Removing it
     * fails, as it should, if it has side files already.
     */
    if (is_gone && fs->info->is_writable)
        (void)side_remove(fs, fs->root, name, AT_REMOVEDIR);
    if (directory && fs->info->is_writable)
        directory_touch(directory);
    if (directory)
        notice_send(fs, notice_run, directory, "");
    /* A collection that has no node yet may have taken the name of a side directory. */
    if (is_gone || !directory)
        notify_name_changed(fs, fs->root, name);
}

void notify_entry_changed(void *context, struct entry_key key)
{
    assert(lock_is_held(RANK_FS));
    entry_name_forget(context, key);
    collection_changed(context, key.directory);
}

static pid_t touch_spawn(const struct buffer *paths)
{
    const char *arguments[TOUCH_BYTES_MAX / 8 + 8] = {"touch", "-c", "-m", "--"};
    size_t count = 4;
    for (const char *path = paths->data;
         path < paths->data + paths->size && count + 1 < COUNT_OF(arguments);
         path += strlen(path) + 1)
        arguments[count++] = path;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char *const no_environment[] = {NULL};
    pid_t child = 0;
    const int result =
        posix_spawn(&child, "/bin/touch", &actions, NULL, (char *const *)arguments, no_environment);
    posix_spawn_file_actions_destroy(&actions);
    return result == 0 ? child : 0;
}

/*
 * Invalidations raise no inotify event, but setting a time through the mount does. entry_set
 * ignores this process's requests, so no time really changes. It must be another process, because a
 * thread of ours that waited on our own mount could not be killed.
 */
static void touch_run(struct work_item *item)
{
    struct fs *const fs = ((const struct notice *)item)->fs;
    struct lock *locked = lock_take(&fs->lock);
    const pid_t child = fs->touch_process =
        fs->is_serving && !fs->touch_paths.failed ? touch_spawn(&fs->touch_paths) : 0;
    buffer_release(&fs->touch_paths);
    fs->is_touch_queued = false;
    lock_release(&locked);
    if (child == 0)
        return;
    siginfo_t ended;
    (void)TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT));
    locked = lock_take(&fs->lock);
    fs->touch_process = 0;
    lock_release(&locked);
    (void)waitpid(child, NULL, 0);
}

void notify_store_changed(void *context, struct entry_key key)
{
    struct fs *const fs = context;
    CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
    if (key.name)
        entry_name_forget(fs, key);
    else
        collection_changed(fs, key.directory);
    /* Nobody can be watching a directory that the kernel does not know. */
    if (key.name && fs->info->is_writable && node_child(fs->root, key.directory) &&
        fs->touch_paths.size < TOUCH_BYTES_MAX) {
        buffer_printf(&fs->touch_paths, "%s/%s/%s%c", fs->options.mountpoint, key.directory,
                      key.name, 0);
    } else if (!key.name && fs->touch_paths.size > 0 && !fs->is_touch_queued) {
        fs->is_touch_queued = true;
        notice_send(fs, touch_run, fs->root, "");
    }
}
