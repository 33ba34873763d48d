/* Reading and writing side files. */
#include "fs/internal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int file_set(struct call *call, struct node *node, const struct setting *setting)
{
    const int result = side_set(call, node, setting);
    return result == 0 && node->side.promotion ? promotion_set(call->fs, node, setting) : result;
}

static int file_open(struct call *call, struct handle *handle, struct fuse_file_info *info)
{
    /* The kernel gives every write its offset, and follows a synchronous one with an fsync. */
    const int fd = handle->fd >= 0
                       ? side_hold(call->fs, handle->node)
                       : side_open(call->fs, handle->node, info->flags & (O_ACCMODE | O_TRUNC));
    if (fd < 0)
        return fd;
    if (handle->fd < 0)
        handle->fd = fd;
    handle->writes = (info->flags & O_ACCMODE) != O_RDONLY;
    handle->opener = handle->writes ? call_caller(call)->process : 0;
    info->keep_cache = true;
    return 0;
}

static int file_read_part(struct call *call, struct node *node, struct handle *handle, size_t size,
                          off_t offset)
{
    CLEANUP(fd_close) int own = handle ? -1 : side_open(call->fs, node, O_RDONLY);
    if (!handle && own < 0)
        return own;
    struct fuse_bufvec pieces = FUSE_BUFVEC_INIT(size);
    pieces.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    pieces.buf[0].fd = handle ? handle->fd : own;
    pieces.buf[0].pos = offset;
    fuse_reply_data(call->request, &pieces, FUSE_BUF_NO_SPLICE);
    return 0;
}

static int file_write_part(struct handle *handle, struct text bytes, off_t offset)
{
    promotion_note_write(handle->node);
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
static int file_flush(struct call *call, struct handle *handle)
{
    return handle->writes && handle->node->side.promotion &&
                   call_caller(call)->process == handle->opener
               ? promotion_save(call->fs, call_caller(call), handle->node)
               : 0;
}

static int file_sync(struct call *call, struct handle *handle, bool data_only)
{
    if (handle->node->side.promotion)
        return promotion_save(call->fs, call_caller(call), handle->node);
    return (data_only ? fdatasync(handle->fd) : fsync(handle->fd)) < 0 ? -errno : 0;
}

static void file_close(struct fs *fs, struct handle *handle)
{
    struct node *const node = handle->node;
    if (node->handles > 1)
        return;
    if (node->side.promotion)
        (void)promotion_save(fs, &(struct caller){0}, node);
    free(TAKE(node->side.promotion));
    side_let_go(fs, node);
}

static int file_readlink(struct fs *fs, struct node *node, struct buffer *target)
{
    const int fd = side_hold(fs, node);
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
};
