/* The kernel's requests, each handed to the directory or the node that it is about. */
#include "fs/internal.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static struct handle *handle_of(const struct fuse_file_info *info)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back the address it was given */
    return info ? (struct handle *)(uintptr_t)info->fh : NULL;
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
    struct fs *const fs = context;
    /* Attributes in a listing could bring back a name that a writer had just had dropped. */
    connection->want &= ~(unsigned)(FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO |
                                    FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_SPLICE_READ);
    fs->opens_unseen = !fs->info->is_writable && (connection->capable & FUSE_CAP_NO_OPEN_SUPPORT);
}

static int entry_describe(struct fs *fs, struct found found, struct fuse_entry_param *entry)
{
    *entry =
        (struct fuse_entry_param){.ino = node_id(fs, found.node), .entry_timeout = found.timeout};
    return found.node->class->stat(fs, found.node, &entry->attr, &entry->attr_timeout);
}

/* Replies with what a name leads to now, unless `result` is a failure. */
static void reply_name(struct call *call, int result, struct node *directory, const char *name)
{
    struct found found = {0};
    struct fuse_entry_param entry;
    if (result >= 0)
        result = directory_lookup(call, directory, name, &found);
    if (result == 0)
        result = entry_describe(call->fs, found, &entry);
    if (result < 0)
        call_reply(call, result);
    else if (fuse_reply_entry(call->request, &entry) == 0)
        found.node->references++;
    if (found.node)
        node_drop(call->fs, found.node, 0);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct call call = call_begin(request);
    reply_name(&call, 0, node_of(call.fs, parent), name);
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t count)
{
    struct fs *const fs = fuse_req_userdata(request);
    node_drop(fs, node_of(fs, id), count);
    fuse_reply_none(request);
}

static void reply_attributes(struct call *call, int result, struct node *node)
{
    struct stat status;
    double timeout = 0;
    if (result == 0)
        result = node->class->stat(call->fs, node, &status, &timeout);
    if (result < 0)
        call_reply(call, result);
    else
        fuse_reply_attr(call->request, &status, timeout);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    (void)info;
    struct call call = call_begin(request);
    reply_attributes(&call, 0, node_of(call.fs, id));
}

static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *values, int which,
                       struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    const struct setting setting = {values, which, handle_of(info)};
    reply_attributes(&call, node->class->set ? node->class->set(&call, node, &setting) : -EROFS,
                     node);
}

static void on_readlink(fuse_req_t request, fuse_ino_t id)
{
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    CLEANUP(buffer_release) struct buffer target = {0};
    const int result =
        node->class->readlink ? node->class->readlink(call.fs, node, &target) : -EINVAL;
    if (result < 0 || target.failed)
        call_reply(&call, result < 0 ? result : -ENOMEM);
    else
        fuse_reply_readlink(request, buffer_string(&target));
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                     dev_t device)
{
    (void)device;
    struct call call = call_begin(request);
    struct node *const directory = node_of(call.fs, parent);
    reply_name(&call, name_make(&call, directory, name, mode, NULL), directory, name);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    struct call call = call_begin(request);
    struct node *const directory = node_of(call.fs, parent);
    reply_name(&call, name_make(&call, directory, name, S_IFDIR | mode, NULL), directory, name);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
    struct call call = call_begin(request);
    struct node *const directory = node_of(call.fs, parent);
    reply_name(&call, name_make(&call, directory, name, S_IFLNK, target), directory, name);
}

static void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    struct call call = call_begin(request);
    struct node *const directory = node_of(call.fs, parent);
    reply_name(&call, side_link(call.fs, node_of(call.fs, id), directory, name), directory, name);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct call call = call_begin(request);
    call_reply(&call, name_unlink(&call, node_of(call.fs, parent), name));
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct call call = call_begin(request);
    call_reply(&call, name_rmdir(&call, node_of(call.fs, parent), name));
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
                      fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
    struct call call = call_begin(request);
    call_reply(&call, rename_run(&call, (struct spot){node_of(call.fs, parent), name},
                                 (struct spot){node_of(call.fs, new_parent), new_name}, flags));
}

/* Takes `fd`, which is that of a side file just made, or -1. On success `info` has the handle. */
static int node_open(struct call *call, struct node *node, int fd, struct fuse_file_info *info)
{
    struct handle *const handle = handle_new(call->fs, node);
    if (!handle) {
        fd_close(&fd);
        return -ENOMEM;
    }
    handle->fd = fd;
    const int result = node->class->open ? node->class->open(call, handle, info) : -EISDIR;
    if (result < 0) {
        handle_free(call->fs, handle);
        return result;
    }
    info->fh = (uintptr_t)handle;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
    info->noflush = !handle->writes;
#endif
    return 0;
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    const int result =
        call.fs->opens_unseen ? -ENOSYS : node_open(&call, node_of(call.fs, id), -1, info);
    if (result < 0)
        call_reply(&call, result);
    else if (fuse_reply_open(request, info) < 0)
        handle_free(call.fs, handle_of(info));
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    struct node *const directory = node_of(call.fs, parent);
    struct found found = {0};
    int fd = -1, result = 0;
    if (directory_holds_entry(directory, name)) {
        result = entry_create(&call, directory, name, mode, info->flags, &found.node);
    } else {
        fd = name_make_side(&call, directory, name, S_IFREG | mode, NULL);
        result = fd < 0 ? fd : side_lookup(call.fs, directory, name, &found);
    }
    if (result < 0 || !found.node) {
        fd_close(&fd);
        call_reply(&call, result);
        return;
    }
    found.node->references++;
    struct fuse_entry_param entry;
    result = node_open(&call, found.node, fd, info);
    const bool is_open = result == 0;
    if (is_open)
        result = virtual_adopt(call.fs, found.node);
    if (result == 0)
        result = entry_describe(call.fs, found, &entry);
    if (result < 0)
        call_reply(&call, result);
    if (result == 0 && fuse_reply_create(request, &entry, info) == 0)
        return;
    if (is_open)
        handle_free(call.fs, handle_of(info));
    node_drop(call.fs, found.node, 1);
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    struct text content = TEXT_NONE;
    const int result = node->class->read
                           ? node->class->read(&call, node, handle_of(info), size, offset)
                           : node_content(call.fs, node, &content);
    if (result < 0)
        call_reply(&call, result);
    else if (!node->class->read)
        call_reply_part(&call, content, size, offset);
}

static void on_write(fuse_req_t request, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    const struct node_class *const class = node_of(call.fs, id)->class;
    const int result =
        class->write ? class->write(handle_of(info), (struct text){data, size}, offset) : -EBADF;
    if (result < 0)
        call_reply(&call, result);
    else
        fuse_reply_write(request, size);
}

static void on_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    const struct node_class *const class = node_of(call.fs, id)->class;
    if (call.fs->opens_unseen)
        call_reply(&call, -ENOSYS);
    else
        call_reply(&call, class->flush ? class->flush(&call, handle_of(info)) : 0);
}

static void on_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    const struct node_class *const class = node_of(call.fs, id)->class;
    call_reply(&call,
               class->sync && handle_of(info) ? class->sync(&call, handle_of(info), data_only) : 0);
}

static void on_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    (void)id;
    if (handle_of(info))
        handle_free(fuse_req_userdata(request), handle_of(info));
    fuse_reply_err(request, 0);
}

static void on_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    struct handle *const handle = handle_new(call.fs, node);
    if (!handle) {
        call_reply(&call, -ENOMEM);
        return;
    }
    info->fh = (uintptr_t)handle;
    info->cache_readdir = info->keep_cache = node->class == &CLASS_COLLECTION;
    if (fuse_reply_open(request, info) < 0)
        handle_free(call.fs, handle);
}

static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *info)
{
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    struct listing *const listing = &handle_of(info)->listing;
    CLEANUP(pointer_free) char *reply = malloc(size);
    int result = reply ? 0 : -ENOMEM;
    if (result == 0 && (offset == 0 || listing->count == 0))
        result = directory_list(call.fs, node, listing);
    if (result < 0) {
        call_reply(&call, result);
        return;
    }
    size_t used = 0;
    for (size_t i = listing_seek(listing, (uint64_t)offset); i < listing->count; i++) {
        const struct listed *const listed = &listing->items[i];
        const char *const name = listing->names.data + listed->name;
        const struct stat status = {.st_ino =
                                        listed->inode ? listed->inode : node_inode_for(node, name),
                                    .st_mode = listed->type};
        const size_t needed = fuse_add_direntry(request, reply + used, size - used, name, &status,
                                                (off_t)listed->offset);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(request, reply, used);
}

static void on_fsyncdir(fuse_req_t request, fuse_ino_t id, int data_only,
                        struct fuse_file_info *info)
{
    (void)data_only;
    (void)info;
    struct call call = call_begin(request);
    struct node *const node = node_of(call.fs, id);
    const bool is_side = node->class == &CLASS_SIDE_DIRECTORY;
    int result = 0;
    if (call.fs->info->is_writable && (is_side || node->fd >= 0)) {
        CLEANUP(fd_close) int fd = side_open(call.fs, node, O_RDONLY | O_DIRECTORY);
        result = fd < 0 ? fd : system_result(fsync(fd));
    }
    if (result < 0 || is_side)
        call_reply(&call, result);
    else
        call_reply_synced(&call);
}

static void on_statfs(fuse_req_t request, fuse_ino_t id)
{
    (void)id;
    struct call call = call_begin(request);
    CLEANUP(pointer_free) char *parent = path_parent(call.fs->info->path);
    struct statvfs volume = {.f_bsize = 4096, .f_frsize = 4096};
    if (parent)
        (void)statvfs(parent, &volume);
    volume.f_namemax = NAME_MAX;
    fuse_reply_statfs(request, &volume);
}

/* With no operations for locks, the kernel keeps them itself, as for a local file. */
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
    .fsyncdir = on_fsyncdir,
    .releasedir = on_release,
    .statfs = on_statfs,
};
