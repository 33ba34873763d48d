/* Reading and writing side files, and turning one into an entry. */
#include "fs/internal.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The entry that a file was renamed to while it was open. */
struct promotion {
    struct name directory;
    struct name name;
    bool is_dirty;
    int outcome; /* of the last save, which stands until the next write */
};

static struct place promotion_place(const struct promotion *promotion)
{
    return (struct place){promotion->directory.string, promotion->name.string};
}

int side_file_submit(struct fs *fs, struct caller *caller, struct node *node, struct place place)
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
        desk_refuse_oversize(fs->desk, caller, place);
    if (result < 0)
        return result;
    const struct attributes attributes = {status.st_mode & 07777, status.st_uid, status.st_gid,
                                          moment_from_timespec(status.st_mtim), 0};
    return desk_replace(fs->desk, caller, place, buffer_text(&text), &attributes);
}

int side_file_promote(struct node *node, struct place place)
{
    if (node->handles == 0)
        return 0;
    if (!node->side.promotion)
        node->side.promotion = malloc(sizeof *node->side.promotion);
    if (!node->side.promotion)
        return -ENOMEM;
    *node->side.promotion =
        (struct promotion){name_copy(place.directory), name_copy(place.name), false, 0};
    return 0;
}

static int promotion_save(struct fs *fs, struct caller *caller, struct node *node)
{
    struct promotion *const promotion = node->side.promotion;
    if (promotion->is_dirty) {
        promotion->outcome = side_file_submit(fs, caller, node, promotion_place(promotion));
        promotion->is_dirty = promotion->outcome < 0 && promotion->outcome != -EBADMSG;
        if (promotion->outcome == 0)
            changes_unseen(fs, promotion_place(promotion));
    }
    return promotion->outcome;
}

static void file_note_change(const struct node *node)
{
    if (node->side.promotion)
        node->side.promotion->is_dirty = true;
}

static int file_set(struct call *call, struct node *node, const struct setting *setting)
{
    const int result = side_set(call, node, setting);
    const struct promotion *const promotion = node->side.promotion;
    if (result == 0 && (setting->which & FUSE_SET_ATTR_SIZE))
        file_note_change(node);
    /* Unsaved text will bring its attributes along. */
    if (result < 0 || !promotion || promotion->is_dirty)
        return result;
    const struct attribute_change change = attribute_change_of(setting);
    const int changed = desk_set_attributes(call->fs->desk, promotion_place(promotion), &change);
    changes_unseen(call->fs, promotion_place(promotion));
    return changed == -ENOENT ? 0 : changed;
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
    file_note_change(handle->node);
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
