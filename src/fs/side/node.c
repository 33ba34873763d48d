/*
 * A side node finds its file by name, and then keeps an O_PATH descriptor. That keeps the file
 * within reach after its name has gone, and keeps its inode number from being reused. The kernel
 * may remember more nodes than a process may have descriptors, so only open files keep theirs for
 * long.
 */
#include "fs/side/node.h"

#include "fs/side/names.h"

#include <stdio.h>
#include <unistd.h>

enum {
    PATH_FDS_MAX = 128
};

struct fd_path fd_path_of(int fd)
{
    struct fd_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/self/fd/%d", fd);
    return path;
}

/* The parent must have its descriptor. ESTALE makes the kernel look the name up again. */
static int path_fd_open(struct fs *fs, struct node *node)
{
    if (!node->side.is_indexed)
        return -ESTALE;
    if (!ARRAY_RESERVE(fs->fd_nodes, fs->fd_node_capacity, fs->fd_node_count + 1))
        return -ENOMEM;
    int fd = system_result(openat(node->parent->fd, node->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (fd < 0)
        return fd == -ENOENT ? -ESTALE : fd;
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_ino != node->inode) {
        fd_close(&fd);
        return -ESTALE;
    }
    node->fd = fd;
    fs->fd_nodes[fs->fd_node_count++] = node;
    return 0;
}

int side_path_fd(struct fs *fs, struct node *node)
{
    if (node->fd < 0 && !node->class->is_side)
        return -EROFS;
    while (node->fd < 0) {
        struct node *top = node;
        while (top->parent->fd < 0 && top->parent->class->is_side)
            top = top->parent;
        const int result = path_fd_open(fs, top);
        if (result < 0)
            return result;
    }
    return node->fd;
}

static void node_unindex(struct fs *fs, struct node *node)
{
    if (node->side.is_indexed)
        map_remove(&fs->side_nodes, MAP_KEY(node->inode));
    node->side.is_indexed = false;
}

static void fd_nodes_remove(struct fs *fs, const struct node *node)
{
    for (size_t i = fs->fd_node_count; i-- > 0;) {
        if (fs->fd_nodes[i] == node) {
            fs->fd_nodes[i] = fs->fd_nodes[--fs->fd_node_count];
            return;
        }
    }
}

void side_close_path_fd(struct fs *fs, struct node *node)
{
    struct stat status;
    if (node->fd < 0)
        return;
    if (fstat(node->fd, &status) < 0 || status.st_nlink == 0)
        node_unindex(fs, node);
    fd_nodes_remove(fs, node);
    fd_close(&node->fd);
}

void side_node_disown(struct fs *fs, struct node *node)
{
    node_unindex(fs, node);
    if (node->handles == 0)
        side_close_path_fd(fs, node);
}

void side_trim_path_fds(struct fs *fs)
{
    if (fs->fd_node_count <= PATH_FDS_MAX)
        return;
    while (fs->fd_node_count > 0) {
        struct node *const node = fs->fd_nodes[fs->fd_node_count - 1];
        if (node->handles > 0)
            fs->fd_node_count--;
        else
            side_close_path_fd(fs, node);
    }
}

static void side_node_close(struct fs *fs, struct handle *handle)
{
    if (handle->node->handles == 1)
        side_close_path_fd(fs, handle->node);
}

void side_node_release(struct fs *fs, struct node *node)
{
    node_unindex(fs, node);
    if (node->fd >= 0)
        fd_nodes_remove(fs, node);
}

int side_open(struct fs *fs, struct node *node, int flags)
{
    const int path_fd = side_path_fd(fs, node);
    if (path_fd < 0)
        return path_fd;
    const struct fd_path path = fd_path_of(path_fd);
    int fd = system_result(open(path.string, flags | O_CLOEXEC));
    /*
     * The kernel has checked the caller's rights. Renaming or running a file needs no right to read
     * it, but entryfs must read it, so it grants itself that for a moment.
     */
    struct stat status;
    if (fd == -EACCES && fs->info->is_writable && fstat(path_fd, &status) == 0 &&
        chmod(path.string, (status.st_mode & 07777) | S_IRUSR) == 0) {
        fd = system_result(open(path.string, flags | O_CLOEXEC));
        (void)chmod(path.string, status.st_mode & 07777);
    }
    return fd;
}

int side_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    *timeout = CACHE_LONG;
    if (node->fd >= 0)
        return system_result(fstat(node->fd, status));
    const int parent = node->side.is_indexed ? side_path_fd(fs, node->parent) : -ESTALE;
    if (parent < 0)
        return parent;
    if (fstatat(parent, node->name, status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? -ESTALE : -errno;
    return status->st_ino == node->inode ? 0 : -ESTALE;
}

static struct timespec time_for(int which, int given, int now, struct timespec value)
{
    if (which & now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return which & given ? value : (struct timespec){.tv_nsec = UTIME_OMIT};
}

int side_set(struct request *request, struct node *node, const struct setattr_args *args)
{
    const struct stat *const values = args->values;
    const int which = args->which;
    const int fd = side_path_fd(request->fs, node);
    int result = fd < 0 ? fd : 0;
    if (result == 0 && (which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)))
        result = system_result(
            fchownat(fd, "", which & FUSE_SET_ATTR_UID ? values->st_uid : (uid_t)-1,
                     which & FUSE_SET_ATTR_GID ? values->st_gid : (gid_t)-1, AT_EMPTY_PATH));
    if (result == 0 && (which & FUSE_SET_ATTR_MODE))
        result = system_result(chmod(fd_path_of(fd).string, values->st_mode & 07777));
    if (result == 0 && (which & FUSE_SET_ATTR_SIZE))
        result = system_result(args->handle ? ftruncate(args->handle->fd, values->st_size)
                                            : truncate(fd_path_of(fd).string, values->st_size));
    const struct timespec times[] = {
        time_for(which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW, values->st_atim),
        time_for(which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW, values->st_mtim)};
    if (result == 0 && (which & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME)))
        result = system_result(utimensat(fd, "", times, AT_EMPTY_PATH));
    return result;
}

const struct node_class CLASS_SIDE_DIRECTORY = {
    .is_side = true,
    .stat = side_stat,
    .set = side_set,
    .release = side_node_release,
    .close = side_node_close,
    .remove = side_remove,
};
