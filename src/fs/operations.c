/* The kernel's requests, each handed to the directory or the node that it is about. */
#include "base/file.h"
#include "fs/directory.h"
#include "fs/entry/file.h"
#include "fs/locks.h"
#include "fs/readdir.h"
#include "fs/rename.h"
#include "fs/side/names.h"

#include <stdlib.h>
#include <unistd.h>

static struct handle *handle_of(const struct fuse_file_info *info)
{
    return info ? handle_of_id(info->fh) : NULL;
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
    struct fs *const fs = context;
    /* Left to itself, the kernel would ask for no nodes unless stat is called while listing. */
    connection->want &=
        ~(unsigned)(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_SPLICE_READ);
    fs->skips_opens = !fs->info->is_writable && (connection->capable & FUSE_CAP_NO_OPEN_SUPPORT);
    /* Without closes, the end of a lock would go unnoticed. The kernel keeps the locks then. */
    if (fs->skips_opens)
        connection->want &= ~(unsigned)(FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS);
}

/* The directory of a request that makes or removes a name in it. */
static struct node *directory_to_change(struct request *request, fuse_ino_t id, const char *name)
{
    struct node *const directory = node_of(request->fs, id);
    if (directory->class->claim)
        directory->class->claim(request, directory, name);
    directory_note_change(request->fs, directory, name);
    return directory;
}

static int entry_describe(struct fs *fs, struct found found, struct fuse_entry_param *entry)
{
    *entry =
        (struct fuse_entry_param){.ino = node_id(fs, found.node), .entry_timeout = found.timeout};
    return found.node->class->stat(fs, found.node, &entry->attr, &entry->attr_timeout);
}

/* Replies with what a name leads to now, unless `result` is a failure. */
static void reply_name(struct request *request, int result, struct node *directory,
                       const char *name)
{
    struct found found = {0};
    struct fuse_entry_param entry;
    if (result >= 0)
        result = directory_lookup(request, directory, name, &found);
    if (result == 0)
        result = entry_describe(request->fs, found, &entry);
    if (result < 0)
        request_reply(request, result);
    else if (fuse_reply_entry(request->fuse, &entry) == 0)
        found.node->references++;
    if (found.node)
        node_drop(request->fs, found.node, 0);
}

static void on_lookup(fuse_req_t fuse, fuse_ino_t parent, const char *name)
{
    struct request request = request_begin(fuse);
    reply_name(&request, 0, node_of(request.fs, parent), name);
}

static void on_forget(fuse_req_t fuse, fuse_ino_t id, uint64_t count)
{
    struct fs *const fs = fuse_req_userdata(fuse);
    if (!readdir_take_receipt(fs, id))
        node_forget(fs, id, count);
    fuse_reply_none(fuse);
}

static void reply_attributes(struct request *request, int result, struct node *node)
{
    struct stat status;
    double timeout = 0;
    if (result == 0)
        result = node->class->stat(request->fs, node, &status, &timeout);
    if (result < 0)
        request_reply(request, result);
    else
        fuse_reply_attr(request->fuse, &status, timeout);
}

static void on_getattr(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    if (node->class->select)
        node->class->select(&request, node, handle_of(info));
    reply_attributes(&request, 0, node);
}

static void on_setattr(fuse_req_t fuse, fuse_ino_t id, struct stat *values, int which,
                       struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    const struct setattr_args args = {values, which, handle_of(info)};
    reply_attributes(&request, node->class->set ? node->class->set(&request, node, &args) : -EROFS,
                     node);
}

static void on_readlink(fuse_req_t fuse, fuse_ino_t id)
{
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    CLEANUP(buffer_release) struct buffer target = {0};
    const int result =
        node->class->readlink ? node->class->readlink(request.fs, node, &target) : -EINVAL;
    if (result < 0 || target.failed)
        request_reply(&request, result < 0 ? result : -ENOMEM);
    else
        fuse_reply_readlink(fuse, buffer_string(&target));
}

static void make_and_reply(fuse_req_t fuse, fuse_ino_t parent, const char *name, mode_t mode,
                           const char *target)
{
    struct request request = request_begin(fuse);
    struct node *const directory = directory_to_change(&request, parent, name);
    reply_name(&request, directory_make(&request, directory, name, mode, target), directory, name);
}

static void on_mknod(fuse_req_t fuse, fuse_ino_t parent, const char *name, mode_t mode,
                     dev_t device)
{
    (void)device;
    make_and_reply(fuse, parent, name, mode, NULL);
}

static void on_mkdir(fuse_req_t fuse, fuse_ino_t parent, const char *name, mode_t mode)
{
    make_and_reply(fuse, parent, name, S_IFDIR | mode, NULL);
}

static void on_symlink(fuse_req_t fuse, const char *target, fuse_ino_t parent, const char *name)
{
    make_and_reply(fuse, parent, name, S_IFLNK, target);
}

static void on_link(fuse_req_t fuse, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    struct request request = request_begin(fuse);
    struct node *const directory = directory_to_change(&request, parent, name);
    struct node *const node = node_of(request.fs, id);
    const int result =
        node && node->class->link ? node->class->link(request.fs, node, directory, name) : -EXDEV;
    reply_name(&request, result, directory, name);
}

static void on_unlink(fuse_req_t fuse, fuse_ino_t parent, const char *name)
{
    struct request request = request_begin(fuse);
    request_reply(&request,
                  directory_remove(&request, directory_to_change(&request, parent, name), name, 0));
}

static void on_rmdir(fuse_req_t fuse, fuse_ino_t parent, const char *name)
{
    struct request request = request_begin(fuse);
    request_reply(&request, directory_remove(&request, directory_to_change(&request, parent, name),
                                             name, AT_REMOVEDIR));
}

static void on_rename(fuse_req_t fuse, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    struct request request = request_begin(fuse);
    request_reply(
        &request,
        rename_run(&request, (struct dir_name){directory_to_change(&request, parent, name), name},
                   (struct dir_name){directory_to_change(&request, new_parent, new_name), new_name},
                   flags));
}

/* Takes `fd`, which is that of a side file just made, or -1. On success `info` has the handle. */
static int node_open(struct request *request, struct node *node, int fd,
                     struct fuse_file_info *info)
{
    struct handle *const handle = handle_new(request->fs, node);
    if (!handle) {
        fd_close(&fd);
        return -ENOMEM;
    }
    handle->fd = fd;
    handle->thread = request->thread;
    const int result = node->class->open ? node->class->open(request, handle, info) : -EISDIR;
    if (result < 0) {
        handle_free(request->fs, handle);
        return result;
    }
    info->fh = (uintptr_t)handle;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
    /* A flush ends fcntl locks. Readers of entries are spared it until that matters. */
    info->noflush =
        !handle->writes && !node->class->is_side && !locks_are_used(request->fs, node->lock_id);
#endif
    return 0;
}

static void on_open(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    const int result =
        request.fs->skips_opens ? -ENOSYS : node_open(&request, node_of(request.fs, id), -1, info);
    if (result < 0)
        request_reply(&request, result);
    else if (fuse_reply_open(fuse, info) < 0)
        handle_free(request.fs, handle_of(info));
}

static void on_create(fuse_req_t fuse, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    struct node *const directory = directory_to_change(&request, parent, name);
    struct found found = {0};
    int fd = -1, result = 0;
    if (directory_holds_entry(request.fs, directory, name)) {
        result = entry_create(&request, directory, name, mode, info->flags, &found.node);
    } else {
        fd = directory_make_side(&request, directory, name, S_IFREG | mode, NULL);
        result = fd < 0 ? fd : side_lookup(request.fs, directory, name, &found);
    }
    if (result < 0 || !found.node) {
        fd_close(&fd);
        request_reply(&request, result);
        return;
    }
    found.node->references++;
    struct fuse_entry_param entry;
    result = node_open(&request, found.node, fd, info);
    const bool is_open = result == 0;
    if (is_open && directory->class->created)
        result = directory->class->created(request.fs, found.node);
    if (result == 0)
        result = entry_describe(request.fs, found, &entry);
    if (result < 0)
        request_reply(&request, result);
    if (result == 0 && fuse_reply_create(fuse, &entry, info) == 0)
        return;
    if (is_open)
        handle_free(request.fs, handle_of(info));
    node_drop(request.fs, found.node, 1);
}

/* A reply that is sent during slow work lets the kernel free the node, so nothing may follow it. */
static void on_read(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    int result = RENDER_OUTDATED;
    while (result == RENDER_OUTDATED) {
        if (node->class->select)
            node->class->select(&request, node, handle_of(info));
        result = node->class->read
                     ? node->class->read(&request, node, handle_of(info), size, offset)
                     : request_reply_content(&request, node, size, offset);
    }
    if (result < 0)
        request_reply(&request, result);
}

static void on_write(fuse_req_t fuse, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    const struct node_class *const class = node_of(request.fs, id)->class;
    const int result =
        class->write ? class->write(&request, handle_of(info), (struct text){data, size}, offset)
                     : -EBADF;
    if (result < 0)
        request_reply(&request, result);
    else
        fuse_reply_write(fuse, size);
}

static void on_flush(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    const struct node_class *const class = node_of(request.fs, id)->class;
    if (request.fs->skips_opens) {
        request_reply(&request, -ENOSYS);
        return;
    }
    const int result = class->flush ? class->flush(&request, handle_of(info)) : 0;
    locks_flush(&request, handle_of(info), info->lock_owner);
    request_reply(&request, result);
}

static void on_fsync(fuse_req_t fuse, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    const struct node_class *const class = node_of(request.fs, id)->class;
    request_reply(&request, class->sync && handle_of(info)
                                ? class->sync(&request, handle_of(info), data_only)
                                : 0);
}

static void on_release(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info)
{
    (void)id;
    if (handle_of(info))
        handle_free(fuse_req_userdata(fuse), handle_of(info));
    fuse_reply_err(fuse, 0);
}

static void on_opendir(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info)
{
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    struct handle *const handle = handle_new(request.fs, node);
    if (!handle) {
        request_reply(&request, -ENOMEM);
        return;
    }
    info->fh = (uintptr_t)handle;
    info->cache_readdir = info->keep_cache = directory_caches_listing(request.fs, node);
    if (fuse_reply_open(fuse, info) < 0)
        handle_free(request.fs, handle);
}

static void on_readdir(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *info)
{
    (void)id;
    struct request request = request_begin(fuse);
    readdir_reply(&request, handle_of(info), size, offset, false);
}

static void on_readdirplus(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset,
                           struct fuse_file_info *info)
{
    (void)id;
    struct request request = request_begin(fuse);
    readdir_reply(&request, handle_of(info), size, offset, true);
}

static void on_fsyncdir(fuse_req_t fuse, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    (void)data_only;
    (void)info;
    struct request request = request_begin(fuse);
    struct node *const node = node_of(request.fs, id);
    const bool is_side = node->class->is_side;
    int result = 0;
    if (request.fs->info->is_writable && (is_side || node->fd >= 0)) {
        CLEANUP(fd_close) int fd = side_open(request.fs, node, O_RDONLY | O_DIRECTORY);
        slow_begin();
        result = fd < 0 ? fd : system_result(fsync(fd));
        slow_end();
    }
    if (result < 0 || is_side)
        request_reply(&request, result);
    else
        request_reply_synced(&request);
}

static void on_statfs(fuse_req_t fuse, fuse_ino_t id)
{
    (void)id;
    struct request request = request_begin(fuse);
    CLEANUP(pointer_free) char *parent = path_parent(request.fs->info->path);
    struct statvfs volume = {.f_bsize = 4096, .f_frsize = 4096};
    if (parent)
        (void)statvfs(parent, &volume);
    volume.f_namemax = NAME_MAX;
    fuse_reply_statfs(fuse, &volume);
}

static void on_getlk(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info,
                     struct flock *range)
{
    (void)id;
    struct request request = request_begin(fuse);
    locks_test(&request, handle_of(info), info->lock_owner, range);
}

static void on_setlk(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info,
                     struct flock *range, int waits)
{
    (void)id;
    struct request request = request_begin(fuse);
    locks_set(&request, handle_of(info), info->lock_owner, range, waits);
}

static void on_flock(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info, int operation)
{
    (void)id;
    struct request request = request_begin(fuse);
    locks_flock(&request, handle_of(info), info->lock_owner, operation);
}

const struct fuse_lowlevel_ops OPERATIONS = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .readlink = on_readlink,
    .mknod = on_mknod,
    .mkdir = on_mkdir,
    .symlink = on_symlink,
    .link = on_link,
    .unlink = on_unlink,
    .rmdir = on_rmdir,
    .rename = on_rename,
    .open = on_open,
    .create = on_create,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .fsync = on_fsync,
    .release = on_release,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .readdirplus = on_readdirplus,
    .fsyncdir = on_fsyncdir,
    .releasedir = on_release,
    .statfs = on_statfs,
    .getlk = on_getlk,
    .setlk = on_setlk,
    .flock = on_flock,
};
