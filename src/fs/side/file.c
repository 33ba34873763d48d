/* Reading and writing side files, and saving them as entries. */
#include "fs/side/file.h"

#include "base/file.h"
#include "fs/side/names.h"
#include "fs/side/open_rename.h"

#include <unistd.h>

int side_file_save(struct fs *fs, struct caller *caller, struct node *node,
                   const struct codec *codec, struct entry_key key, struct entry *renamed)
{
    CLEANUP(fd_close) int fd = side_open(fs, node, O_RDONLY);
    CLEANUP(buffer_release) struct buffer text = {0};
    struct stat status;
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return -errno;
    const int result =
        (uint64_t)status.st_size > ENTRY_SIZE_MAX ? -EFBIG : file_read(fd, ENTRY_SIZE_MAX, &text);
    if (result == -EFBIG)
        save_manager_refuse_oversize(fs->saves, caller, codec, key);
    if (result < 0)
        return result;
    const struct attributes attributes = {status.st_mode & 07777, status.st_uid, status.st_gid,
                                          time_from_timespec(status.st_mtim), 0};
    return save_manager_replace_renamed(fs->saves, caller, codec, key, buffer_text(&text),
                                        &attributes, renamed);
}

static int file_set(struct request *request, struct node *node, const struct setattr_args *args)
{
    const int result = side_set(request, node, args);
    return result == 0 && node->side.open_rename ? open_rename_set(request->fs, node, args)
                                                 : result;
}

static int file_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    /* The kernel gives every write its offset, and follows a synchronous one with an fsync. */
    const int fd = handle->fd >= 0
                       ? side_path_fd(request->fs, handle->node)
                       : side_open(request->fs, handle->node, info->flags & (O_ACCMODE | O_TRUNC));
    if (fd < 0)
        return fd;
    if (handle->fd < 0)
        handle->fd = fd;
    handle->writes = (info->flags & O_ACCMODE) != O_RDONLY;
    handle->opener = handle->writes ? request_caller(request)->process : 0;
    info->keep_cache = true;
    return 0;
}

static int file_read_part(struct request *request, struct node *node, struct handle *handle,
                          size_t size, off_t offset)
{
    CLEANUP(fd_close) int own = handle ? -1 : side_open(request->fs, node, O_RDONLY);
    if (!handle && own < 0)
        return own;
    struct fuse_bufvec pieces = FUSE_BUFVEC_INIT(size);
    pieces.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    pieces.buf[0].fd = handle ? handle->fd : own;
    pieces.buf[0].pos = offset;
    slow_begin();
    fuse_reply_data(request->fuse, &pieces, FUSE_BUF_NO_SPLICE);
    slow_end();
    return 0;
}

static int file_write_part(struct request *request, struct handle *handle, struct text bytes,
                           off_t offset)
{
    (void)request;
    if (handle->node->side.open_rename)
        open_rename_note_write(handle->node);
    while (bytes.size > 0) {
        const ssize_t written = pwrite(handle->fd, bytes.data, bytes.size, offset);
        if (written < 0)
            return -errno;
        bytes = (struct text){bytes.data + written, bytes.size - (size_t)written};
        offset += written;
    }
    return 0;
}

/* As with a draft, a child that closes its copy of the descriptor saves nothing. */
static int file_flush(struct request *request, struct handle *handle)
{
    return handle->writes && handle->node->side.open_rename &&
                   request_caller(request)->process == handle->opener
               ? open_rename_save(request->fs, request_caller(request), handle->node)
               : 0;
}

static int file_sync(struct request *request, struct handle *handle, bool data_only)
{
    if (handle->node->side.open_rename)
        return open_rename_save(request->fs, request_caller(request), handle->node);
    slow_begin();
    const int result = system_result(data_only ? fdatasync(handle->fd) : fsync(handle->fd));
    slow_end();
    return result;
}

static int file_save(struct fs *fs, struct caller *caller, struct handle *handle)
{
    return handle->node->side.open_rename ? open_rename_save(fs, caller, handle->node) : 0;
}

static int file_refresh(struct fs *fs, struct handle *handle, pid_t holder)
{
    return handle->node->side.open_rename ? open_rename_refresh(fs, handle->node, holder) : 0;
}

static void file_close(struct fs *fs, struct handle *handle)
{
    struct node *const node = handle->node;
    if (node->handles > 1)
        return;
    if (node->side.open_rename)
        open_rename_end(fs, node);
    side_close_path_fd(fs, node);
}

static int file_readlink(struct fs *fs, struct node *node, struct buffer *target)
{
    const int fd = side_path_fd(fs, node);
    if (fd < 0)
        return fd;
    char bytes[PATH_MAX];
    const ssize_t size = readlinkat(fd, "", bytes, sizeof bytes);
    if (size < 0)
        return -errno;
    buffer_add(target, (struct text){bytes, (size_t)size});
    return 0;
}

const struct node_class CLASS_SIDE_FILE = {
    .is_side = true,
    .stat = side_stat,
    .set = file_set,
    .release = side_node_release,
    .readlink = file_readlink,
    .open = file_open,
    .read = file_read_part,
    .write = file_write_part,
    .flush = file_flush,
    .sync = file_sync,
    .close = file_close,
    .save = file_save,
    .refresh = file_refresh,
    .link = side_link,
};
