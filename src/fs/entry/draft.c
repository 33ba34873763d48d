/* Writing: a writer's private node, and changes of size and attributes. */
#include "save/draft.h"
#include "base/clock.h"
#include "fs/entry/node.h"
#include "fs/estale_retry.h"
#include "fs/notify.h"
#include "fs/watchers.h"

struct attribute_change attribute_change_of(const struct setattr_args *args)
{
    const struct stat *const values = args->values;
    const int which = args->which;
    return (struct attribute_change){
        (which & FUSE_SET_ATTR_MODE ? ATTRIBUTE_MODE : 0U) |
            (which & FUSE_SET_ATTR_UID ? ATTRIBUTE_USER : 0U) |
            (which & FUSE_SET_ATTR_GID ? ATTRIBUTE_GROUP : 0U) |
            (which & FUSE_SET_ATTR_MTIME ? ATTRIBUTE_MODIFIED : 0U),
        {values->st_mode & 07777, values->st_uid, values->st_gid,
         which & FUSE_SET_ATTR_MTIME_NOW ? clock_now() : time_from_timespec(values->st_mtim), 0}};
}

/* truncate(2) by name is a whole save. */
static int truncate_by_name(struct request *request, const struct node *node, size_t size)
{
    struct draft *draft = NULL;
    int result = draft_open(request->fs->saves, request_caller(request), node_codec(node),
                            node_key(node), NULL, false, &draft);
    if (result < 0)
        return result;
    result = draft_truncate(draft, size);
    if (result == 0)
        result = draft_sync(draft, request_caller(request));
    draft_close(draft);
    return result;
}

int version_truncate(struct request *request, struct node *node, size_t size)
{
    const int result = estale_retry_begin(request, node->parent, node->name, RETRY_WRITE)
                           ? -ESTALE
                           : truncate_by_name(request, node, size);
    if (result == 0)
        notify_entry_changed(request->fs, node_key(node));
    return result;
}

static int private_truncate(struct request *request, struct node *node, size_t size)
{
    if (node->entry.draft)
        return draft_truncate(node->entry.draft, size);
    estale_retry_take(request, node->parent, node->name, RETRY_WRITE);
    return truncate_by_name(request, node, size);
}

int entry_set(struct request *request, struct node *node, const struct setattr_args *args)
{
    struct fs *const fs = request->fs;
    struct draft *const draft = node->entry.draft;
    if (watchers_own_request(request))
        return 0;
    int result = 0;
    if (args->which & FUSE_SET_ATTR_SIZE) {
        result = node->class->truncate(request, node, (size_t)args->values->st_size);
        /* The kernel sends the time along with a size, and truncating has already set that. */
        if (result < 0 || !(args->which & ~(FUSE_SET_ATTR_SIZE | FUSE_SET_ATTR_MTIME |
                                            FUSE_SET_ATTR_MTIME_NOW | FUSE_SET_ATTR_CTIME)))
            return result;
    }
    const struct attribute_change change = attribute_change_of(args);
    if (change.which == 0)
        return 0;
    result = draft ? draft_set_attributes(draft, &change)
                   : save_manager_set_attributes(fs->saves, node_key(node), &change);
    if (result == 0)
        notify_attributes_changed(fs, node_codec(node), node_key(node));
    if (result != -ENOENT || node->handles == 0)
        return result;
    /* An open file has attributes even when it has no name. */
    attributes_change(&node->entry.file.attributes, &change);
    return 0;
}

static int writer_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool truncates = info->flags & O_TRUNC;
    const bool may_create = node->entry.file.serial == 0 || (info->flags & O_CREAT);
    /* If the node has a draft already, it is being opened again through /proc or /dev/stdout. */
    const int result =
        node->entry.draft
            ? (truncates ? draft_truncate(node->entry.draft, 0) : 0)
            : draft_open(request->fs->saves, request_caller(request), node_codec(node),
                         node_key(node), may_create ? &node->entry.file.attributes : NULL,
                         truncates, &node->entry.draft);
    if (result < 0)
        return result;
    if ((info->flags & O_ACCMODE) == O_RDWR && !truncates)
        store_mark_seen(request->fs->store, node_key(node));
    if (node->entry.writers++ == 0)
        node->entry.opener = request_caller(request)->process;
    handle->writes = true;
    handle->appends = info->flags & O_APPEND;
    info->direct_io = true;
    return 0;
}

int version_take_over(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool is_known = request->thread != 0;
    const int result = is_known && node->handles > 1 ? -ESTALE : writer_open(request, handle, info);
    if (result < 0)
        return result;
    /* Readers who come by name get another node. */
    notify_entry_changed(request->fs, node_key(node));
    node->class = &CLASS_DRAFT;
    node->entry.is_taken_over = is_known;
    return 0;
}

static int private_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool writes = info->flags & (O_ACCMODE | O_TRUNC);
    /* Others can still reach such a node, and may not share it with a writer. */
    if (node->entry.is_taken_over && node->handles > 1 && (writes || node->entry.draft)) {
        estale_retry_begin(request, node->parent, node->name, writes ? RETRY_WRITE : RETRY_READ);
        return -ESTALE;
    }
    const bool is_retry = estale_retry_take(request, node->parent, node->name, RETRY_WRITE);
    const bool is_creation = node->entry.file.serial == 0 && !node->entry.draft;
    estale_retry_note_open(request, !is_creation && (info->flags & O_TRUNC));
    /* The retry has expired, or the open comes through /proc, so the name may be cached again. */
    if (writes && !is_retry && !is_creation && !node->entry.draft)
        notify_entry_changed(request->fs, node_key(node));
    if (writes || is_creation)
        return writer_open(request, handle, info);
    /* A reader should have a version node, which its retry will look up. */
    info->direct_io = true;
    if (estale_retry_begin(request, node->parent, node->name, RETRY_READ))
        return -ESTALE;
    if (!node->entry.draft)
        entry_note_read(request->fs, request_caller(request)->process, node_codec(node),
                        node_key(node), &node->entry.file);
    return 0;
}

static int private_read(struct request *request, struct node *node, struct handle *handle,
                        size_t size, off_t offset)
{
    (void)handle;
    if (node->entry.draft)
        draft_note_read(node->entry.draft, request_caller(request));
    const struct text text = node->entry.draft ? draft_text(node->entry.draft) : TEXT_NONE;
    if (!text.data)
        return request_reply_content(request, node, size, offset);
    request_reply_part(request, text, size, offset);
    return 0;
}

static int entry_write(struct request *request, struct handle *handle, struct text bytes,
                       off_t offset)
{
    if (!handle->writes)
        return -EBADF;
    if (offset == 0)
        draft_note_writer(handle->node->entry.draft, request->thread);
    return draft_write(handle->node->entry.draft, handle->appends ? DRAFT_APPEND : (size_t)offset,
                       bytes);
}

static int entry_flush(struct request *request, struct handle *handle)
{
    return handle->writes ? draft_flush(handle->node->entry.draft, request_caller(request)) : 0;
}

static int entry_sync(struct request *request, struct handle *handle, bool data_only)
{
    (void)data_only;
    return handle->writes ? draft_sync(handle->node->entry.draft, request_caller(request)) : 0;
}

static int private_save(struct fs *fs, struct caller *caller, struct handle *handle)
{
    (void)fs;
    return draft_sync(handle->node->entry.draft, caller);
}

/* A draft with unsaved text stays as it is, and is merged when it is saved. */
static int private_refresh(struct fs *fs, struct handle *handle, pid_t holder)
{
    struct node *const node = handle->node;
    CLEANUP(file_release) struct file stored = {0}, file = {0};
    if ((node->entry.draft && draft_is_dirty(node->entry.draft)) ||
        !store_find(fs->store, node_key(node), &stored) || !node_find_file(fs, node, &file))
        return 0;
    if (node->entry.draft) {
        struct draft *fresh = NULL;
        const int result = draft_open(fs->saves, &(struct caller){.process = node->entry.opener},
                                      node_codec(node), node_key(node), NULL, false, &fresh);
        if (result < 0)
            return result;
        draft_close(node->entry.draft);
        node->entry.draft = fresh;
    }
    node_show(node, &file);
    holder_note_read(fs, handle, holder, &file);
    return 1;
}

static void entry_close(struct fs *fs, struct handle *handle)
{
    struct node *const node = handle->node;
    if (handle->writes && --node->entry.writers == 0)
        draft_close(TAKE(node->entry.draft));
    /*
     * The kernel may keep this node for long. Let it refer to the current version, so that the old
     * one can be freed.
     */
    CLEANUP(file_release) struct file file = {0};
    if (node->handles == 1 && node_find_file(fs, node, &file))
        node_set_file(node, &file);
}

const struct node_class CLASS_DRAFT = {
    .stat = entry_stat,
    .set = entry_set,
    .truncate = private_truncate,
    .release = entry_release,
    .open = private_open,
    .render = entry_render,
    .read = private_read,
    .write = entry_write,
    .flush = entry_flush,
    .sync = entry_sync,
    .close = entry_close,
    .save = private_save,
    .refresh = private_refresh,
};
