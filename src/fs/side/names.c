/*
 * Every system call here takes a single name below an open directory, and follows no symbolic link.
 * So nothing that is made in the mount can lead out of STORE.entryfs/files.
 */
#include "fs/side/names.h"

#include "base/utf8.h"
#include "fs/directory.h"
#include "fs/dot_directory.h"
#include "fs/side/reopen.h"
#include "store/rejected.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static int directory_open(int parent, const char *name, bool creates)
{
    if (creates && mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
        return -errno;
    return system_result(openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

static struct name scratch_name(const struct node *directory)
{
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%" PRIx64, (uint64_t)directory->inode);
    return name;
}

int side_directory(struct fs *fs, struct node *directory, bool creates)
{
    if (directory->fd >= 0 || directory->class->is_side)
        return side_path_fd(fs, directory);
    if (!directory->class->takes_side_files || !directory->class->takes_side_files(directory) ||
        fs->root->fd < 0)
        return creates ? -EROFS : -ENOENT;
    CLEANUP(fd_close) int scratch = directory_open(fs->root->fd, SIDE_SCRATCH, creates);
    const int fd =
        scratch < 0 ? scratch : directory_open(scratch, scratch_name(directory).string, creates);
    directory->fd = fd < 0 ? -1 : fd;
    return fd;
}

void side_scratch_release(struct fs *fs, struct node *node)
{
    if (node->fd < 0 || !fs->info->is_writable)
        return;
    CLEANUP(fd_close) int scratch = directory_open(fs->root->fd, SIDE_SCRATCH, false);
    if (scratch >= 0)
        (void)unlinkat(scratch, scratch_name(node).string, AT_REMOVEDIR);
}

/* Whether a real file must not show, because its name is that of a view, collection or entry. */
static bool is_shadowed(const struct fs *fs, const struct node *directory, const char *name,
                        mode_t type)
{
    return (directory == fs->root && dot_directory_is_shown(fs, name)) ||
           directory_holds_collection(fs, directory, name) ||
           (S_ISREG(type) && directory_holds_entry(fs, directory, name));
}

static bool name_move_aside(int directory, const char *name)
{
    const struct text kept = utf8_cut(text_of(name), NAME_MAX - 16);
    for (unsigned number = 1;; number++) {
        struct name aside;
        (void)snprintf(aside.string, sizeof aside.string, "%.*s.side%u", (int)kept.size, kept.data,
                       number);
        if (fstatat(directory, aside.string, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) < 0)
            return errno == ENOENT && renameat(directory, name, directory, aside.string) == 0;
    }
}

void side_move_shadowed(struct fs *fs, const struct node *collection)
{
    const int fd = collection->fd;
    DIR *const stream = fd >= 0 && fs->info->is_writable ? opendir(fd_path_of(fd).string) : NULL;
    if (!stream)
        return;
    struct name moved = {0};
    for (const struct dirent *found; (found = readdir(stream));) {
        struct stat status;
        if (fstatat(fd, found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_shadowed(fs, collection, found->d_name, status.st_mode) &&
            name_move_aside(fd, found->d_name))
            moved = name_copy(found->d_name);
    }
    closedir(stream);
    if (!moved.string[0])
        return;
    struct error reason = {0};
    error_describe(&reason, -ENOENT,
                   "this was saved while the store had no such collection, so it is not in the "
                   "store; look for %s/*.side*, and rename what you want back",
                   collection->name);
    store_reject(fs->store, (struct entry_key){collection->name, moved.string}, TEXT(""), &reason);
}

int side_name_stat(struct fs *fs, struct node *directory, const char *name, struct stat *status)
{
    const int parent = side_directory(fs, directory, false);
    const int result =
        parent < 0 ? parent : system_result(fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW));
    return result == 0 && is_shadowed(fs, directory, name, status->st_mode) ? -ENOENT : result;
}

struct node *side_node_at(struct fs *fs, struct node *directory, const char *name)
{
    struct stat status = {0};
    return side_name_stat(fs, directory, name, &status) == 0
               ? map_get(&fs->side_nodes, MAP_KEY(status.st_ino))
               : NULL;
}

int side_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found)
{
    struct stat status = {0};
    const int result = side_name_stat(fs, directory, name, &status);
    if (result < 0)
        return result;
    const bool is_directory = S_ISDIR(status.st_mode);
    struct node *node = map_get(&fs->side_nodes, MAP_KEY(status.st_ino));
    /* A file with several names is reached by the one that was last looked up. */
    if (node && !node_move(fs, node, directory, name))
        return -ENOMEM;
    if (!node) {
        if (map_reserve(&fs->side_nodes, 1))
            node = node_new(fs, is_directory ? &CLASS_SIDE_DIRECTORY : &CLASS_SIDE_FILE, directory,
                            name);
        if (!node)
            return -ENOMEM;
        node->inode = node->lock_id = status.st_ino;
        node->side.is_indexed = map_put(&fs->side_nodes, MAP_KEY(node->inode), node);
    }
    /* A file's name is not cached: renamed onto an entry, the kernel would keep this node there. */
    *found = (struct found){node, is_directory ? CACHE_LONG : 0};
    return 0;
}

int side_list(struct fs *fs, struct node *directory, struct listing *listing)
{
    const int fd = side_directory(fs, directory, false);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    DIR *const stream = opendir(fd_path_of(fd).string);
    if (!stream)
        return errno == ENOENT ? 0 : -errno;
    const struct dirent *found = NULL;
    while (errno = 0, (found = readdir(stream))) {
        struct stat status = {.st_mode = DTTOIF((mode_t)found->d_type)};
        if (found->d_type == DT_UNKNOWN)
            (void)fstatat(fd, found->d_name, &status, AT_SYMLINK_NOFOLLOW);
        if (!is_shadowed(fs, directory, found->d_name, status.st_mode))
            listing_add_inode(listing, found->d_name, status.st_mode & S_IFMT, found->d_ino);
    }
    const int result = -errno;
    closedir(stream);
    return result;
}

static gid_t group_for(const struct request *request, int directory)
{
    struct stat status;
    return fstat(directory, &status) == 0 && (status.st_mode & S_ISGID) ? status.st_gid
                                                                        : request->group;
}

int side_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target)
{
    side_reopen_if_gone(request->fs);
    const int parent = side_directory(request->fs, directory, true);
    if (parent < 0)
        return parent;
    if (directory->class->is_computed && S_ISDIR(mode))
        return -EROFS;
    int result = -EPERM;
    if (S_ISREG(mode))
        result = system_result(
            openat(parent, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode & 07777));
    else if (S_ISDIR(mode))
        result = system_result(mkdirat(parent, name, mode & 07777));
    else if (S_ISLNK(mode))
        result = system_result(symlinkat(target, parent, name));
    else if (S_ISFIFO(mode) || S_ISSOCK(mode))
        result = system_result(mknodat(parent, name, mode, 0));
    /* Only root can give the file to its maker. Others get it with the daemon's owner. */
    if (result >= 0 && request->user != 0 && geteuid() == 0 &&
        fchownat(parent, name, request->user, group_for(request, parent), AT_SYMLINK_NOFOLLOW) <
            0) {
        const int failure = -errno;
        if (S_ISREG(mode))
            close(result);
        (void)unlinkat(parent, name, S_ISDIR(mode) ? AT_REMOVEDIR : 0);
        return failure;
    }
    return result;
}

int side_link(struct fs *fs, struct node *node, struct node *directory, const char *name)
{
    if (directory_holds_entry(fs, directory, name) ||
        directory_holds_collection(fs, directory, name))
        return -EXDEV;
    const int parent = side_directory(fs, directory, true);
    const int fd = parent < 0 ? parent : side_path_fd(fs, node);
    return fd < 0 ? fd
                  : system_result(
                        linkat(AT_FDCWD, fd_path_of(fd).string, parent, name, AT_SYMLINK_FOLLOW));
}

int side_expect_removal(struct fs *fs, struct node *directory, const char *name)
{
    struct node *const node = side_node_at(fs, directory, name);
    if (!node)
        return 0;
    const int fd = node_move(fs, node, directory, name) ? side_path_fd(fs, node) : -ENOMEM;
    return fd < 0 ? fd : 0;
}

int side_remove(struct fs *fs, struct node *directory, const char *name, int flags)
{
    int result = side_name_stat(fs, directory, name, &(struct stat){0});
    if (result == 0)
        result = side_expect_removal(fs, directory, name);
    return result < 0 ? result : system_result(unlinkat(directory->fd, name, flags));
}
