#include "fs/side/reopen.h"

#include "fs/collection.h"
#include "fs/notify.h"
#include "fs/pages/pages.h"
#include "fs/side/node.h"
#include "state/paths.h"
#include "store/open/keep_state.h"

/* The real files that the nodes stood for are no longer the mount's. Open ones stay usable. */
static void nodes_reopen(struct fs *fs)
{
    for (struct node *node = fs->nodes; node; node = node->next) {
        if (node->class->is_side) {
            side_node_disown(fs, node);
            if (node->parent)
                notify_name_changed(fs, node->parent, node->name);
            continue;
        }
        if (node != fs->root) {
            fd_close(&node->fd);
            collection_reopen(fs, node);
            pages_reopen(fs, node);
        }
        if (node->fd >= 0)
            notify_name_changed(fs, node, "");
    }
}

/* The path of the side files, to free, if the root's directory is no longer there. */
static char *root_path_if_gone(const struct fs *fs)
{
    CLEANUP(pointer_free) char *path = state_file_path(fs->info->state_path, STATE_FILE_SIDE_FILES);
    struct stat held, found;
    if (!path || (stat(path, &found) == 0 && fstat(fs->root->fd, &held) == 0 &&
                  held.st_dev == found.st_dev && held.st_ino == found.st_ino))
        return NULL;
    return TAKE(path);
}

static void root_reopen(struct fs *fs)
{
    CLEANUP(pointer_free) char *path = root_path_if_gone(fs);
    if (!path)
        return;
    if (mkdir(path, 0700) == 0)
        state_hand_over(path, &(struct stat){.st_uid = fs->info->user, .st_gid = fs->info->group});
    const int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fd_close(&fs->root->fd);
    fs->root->fd = fd;
    nodes_reopen(fs);
}

void side_reopen_if_gone(struct fs *fs)
{
    CLEANUP(pointer_free) char *path = fs->info->is_writable ? root_path_if_gone(fs) : NULL;
    if (path && store_keep_state(fs->store, &(struct error){0}) == 0)
        root_reopen(fs);
}

void fs_follow_state(struct fs *fs)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
    root_reopen(fs);
}
