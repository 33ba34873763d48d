/*
 * Side files: names, attributes and directories, kept as real ones in STORE.entryfs/files.
 *
 * Every call takes one name below a directory that is held open, and follows no link. So nothing
 * that is made in the mount can lead out of that tree.
 */
#include "fs/internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Side files in virtual directories lie under this name, which the root never shows as its own. */
#define SCRATCH ".by"

/* A name for a descriptor, for the calls that take no O_PATH one. It reaches that file alone. */
struct fd_path {
    char string[32];
};

static struct fd_path fd_path_of(int fd)
{
    struct fd_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/self/fd/%d", fd);
    return path;
}

static int outcome(int result)
{
    return result < 0 ? -errno : result;
}

static int directory_open(int parent, const char *name, bool creates)
{
    if (creates && mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
        return -errno;
    return outcome(openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

static struct fd_path scratch_name(const struct node *directory)
{
    struct fd_path name;
    (void)snprintf(name.string, sizeof name.string, "%" PRIx64, (uint64_t)directory->inode);
    return name;
}

int side_directory(struct fs *fs, struct node *directory, bool creates)
{
    if (directory->fd >= 0)
        return directory->fd;
    if (directory->class != &CLASS_VIRTUAL || !virtual_view(directory)->follow || fs->root->fd < 0)
        return creates ? -EROFS : -ENOENT;
    CLEANUP(fd_close) int scratch = directory_open(fs->root->fd, SCRATCH, creates);
    const int fd =
        scratch < 0 ? scratch : directory_open(scratch, scratch_name(directory).string, creates);
    directory->fd = fd < 0 ? -1 : fd;
    return fd;
}

void side_release(struct fs *fs, struct node *node)
{
    if (node->class == &CLASS_VIRTUAL) {
        CLEANUP(fd_close)
        int scratch = node->fd >= 0 && fs->root && fs->info->is_writable
                          ? directory_open(fs->root->fd, SCRATCH, false)
                          : -1;
        if (scratch >= 0)
            (void)unlinkat(scratch, scratch_name(node).string, AT_REMOVEDIR);
    } else if (node->side.is_indexed) {
        map_remove(&fs->sides, MAP_KEY(node->inode));
    }
}

/* What a directory's own names hide, or what only looks like one of them. */
static bool is_shadowed(const struct fs *fs, const struct node *directory, const char *name,
                        mode_t type)
{
    if (directory == fs->root)
        return virtual_is_reserved(name) || directory_holds_collection(fs, directory, name);
    return S_ISREG(type) && directory_holds_entry(directory, name);
}

static int name_stat(struct fs *fs, struct node *directory, const char *name, struct stat *status)
{
    const int parent = side_directory(fs, directory, false);
    const int result =
        parent < 0 ? parent : outcome(fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW));
    return result == 0 && is_shadowed(fs, directory, name, status->st_mode) ? -ENOENT : result;
}

struct node *side_node_at(struct fs *fs, struct node *directory, const char *name)
{
    struct stat status = {0};
    return name_stat(fs, directory, name, &status) == 0
               ? map_get(&fs->sides, MAP_KEY(status.st_ino))
               : NULL;
}

int side_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found)
{
    struct stat status = {0};
    const int result = name_stat(fs, directory, name, &status);
    if (result < 0)
        return result;
    const bool is_directory = S_ISDIR(status.st_mode);
    struct node *node = map_get(&fs->sides, MAP_KEY(status.st_ino));
    /* A file with several names is reached by the one that was last looked up. */
    if (node && !node_move(fs, node, directory, name))
        return -ENOMEM;
    if (!node) {
        int fd = is_directory ? directory_open(directory->fd, name, false) : -1;
        if (is_directory && fd < 0)
            return fd;
        if (map_reserve(&fs->sides, 1))
            node = node_new(fs, is_directory ? &CLASS_SIDE_DIRECTORY : &CLASS_SIDE_FILE, directory,
                            name);
        if (!node) {
            fd_close(&fd);
            return -ENOMEM;
        }
        node->fd = fd;
        node->inode = status.st_ino;
        node->side.is_indexed = map_put(&fs->sides, MAP_KEY(node->inode), node);
    }
    /* A file can be renamed onto an entry, and its cached name would go along. */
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

int side_make(struct call *call, struct node *directory, const char *name, mode_t mode,
              const char *target)
{
    const int parent = side_directory(call->fs, directory, true);
    if (parent < 0)
        return parent;
    if (directory->class == &CLASS_VIRTUAL && S_ISDIR(mode))
        return -EROFS;
    int result = -EPERM;
    if (S_ISREG(mode))
        result = outcome(openat(parent, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode & 07777));
    else if (S_ISDIR(mode))
        result = outcome(mkdirat(parent, name, mode & 07777));
    else if (S_ISLNK(mode))
        result = outcome(symlinkat(target, parent, name));
    else if (S_ISFIFO(mode) || S_ISSOCK(mode))
        result = outcome(mknodat(parent, name, mode, 0));
    /* Only root can give the file to its maker. Others get it with the daemon's owner. */
    if (result >= 0 && call->user != 0 && geteuid() == 0 &&
        fchownat(parent, name, call->user, call->group, AT_SYMLINK_NOFOLLOW) < 0) {
        const int failure = -errno;
        if (S_ISREG(mode))
            close(result);
        (void)unlinkat(parent, name, S_ISDIR(mode) ? AT_REMOVEDIR : 0);
        return failure;
    }
    return result;
}

static int node_path_open(const struct node *node)
{
    if (node->fd >= 0)
        return outcome(fcntl(node->fd, F_DUPFD_CLOEXEC, 0));
    if (node->class != &CLASS_SIDE_FILE)
        return -EROFS;
    int fd = outcome(openat(node->parent->fd, node->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == node->inode)
        return fd;
    /* The name was replaced after its lookup. This makes the kernel look it up again. */
    const int result = fd >= 0 || fd == -ENOENT ? -ESTALE : fd;
    fd_close(&fd);
    return result;
}

int side_open(const struct node *node, int flags)
{
    CLEANUP(fd_close) int fd = node_path_open(node);
    return fd < 0 ? fd : outcome(open(fd_path_of(fd).string, flags | O_CLOEXEC));
}

int side_link(struct fs *fs, struct node *node, struct node *directory, const char *name)
{
    if (node->class != &CLASS_SIDE_FILE || directory_holds_entry(directory, name) ||
        directory_holds_collection(fs, directory, name))
        return -EXDEV;
    const int parent = side_directory(fs, directory, true);
    CLEANUP(fd_close) int fd = parent < 0 ? parent : node_path_open(node);
    return fd < 0
               ? fd
               : outcome(linkat(AT_FDCWD, fd_path_of(fd).string, parent, name, AT_SYMLINK_FOLLOW));
}

void side_forget(struct fs *fs, const struct stat *status)
{
    struct node *const node = map_get(&fs->sides, MAP_KEY(status->st_ino));
    if (node && (status->st_nlink <= 1 || S_ISDIR(status->st_mode))) {
        map_remove(&fs->sides, MAP_KEY(node->inode));
        node->side.is_indexed = false;
    }
}

int side_remove(struct fs *fs, struct node *directory, const char *name, int flags)
{
    struct stat status = {0};
    int result = name_stat(fs, directory, name, &status);
    if (result == 0)
        result = outcome(unlinkat(directory->fd, name, flags));
    if (result == 0)
        side_forget(fs, &status);
    return result;
}

int side_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    (void)fs;
    *timeout = CACHE_LONG;
    if (node->fd >= 0)
        return outcome(fstat(node->fd, status));
    return node->side.is_indexed &&
                   fstatat(node->parent->fd, node->name, status, AT_SYMLINK_NOFOLLOW) == 0 &&
                   status->st_ino == node->inode
               ? 0
               : -ESTALE;
}

static struct timespec time_for(int which, int given, int now, struct timespec value)
{
    if (which & now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return which & given ? value : (struct timespec){.tv_nsec = UTIME_OMIT};
}

int side_set(struct call *call, struct node *node, const struct setting *setting)
{
    (void)call;
    const struct stat *const values = setting->values;
    const int which = setting->which;
    CLEANUP(fd_close) int fd = node_path_open(node);
    int result = fd < 0 ? fd : 0;
    if (result == 0 && (which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)))
        result = outcome(fchownat(fd, "", which & FUSE_SET_ATTR_UID ? values->st_uid : (uid_t)-1,
                                  which & FUSE_SET_ATTR_GID ? values->st_gid : (gid_t)-1,
                                  AT_EMPTY_PATH));
    if (result == 0 && (which & FUSE_SET_ATTR_MODE))
        result = outcome(chmod(fd_path_of(fd).string, values->st_mode & 07777));
    if (result == 0 && (which & FUSE_SET_ATTR_SIZE))
        result = outcome(setting->handle ? ftruncate(setting->handle->fd, values->st_size)
                                         : truncate(fd_path_of(fd).string, values->st_size));
    const struct timespec times[] = {
        time_for(which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW, values->st_atim),
        time_for(which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW, values->st_mtim)};
    if (result == 0 && (which & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME)))
        result = outcome(utimensat(fd, "", times, AT_EMPTY_PATH));
    return result;
}

const struct node_class CLASS_SIDE_DIRECTORY = {
    .stat = side_stat,
    .set = side_set,
    .release = side_release,
};
