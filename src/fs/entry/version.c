/* Reading: the node of one version, which the kernel may cache. */
#include "fs/entry/node.h"
#include "fs/estale_retry.h"
#include "fs/locks.h"
#include "fs/notify.h"
#include "save/save_base.h"

#include <sys/param.h>

/* How much may be rendered only to reach the start of a read. */
#define SKIP_MAX (2 * SLOW_TEXT_SIZE)

bool entry_node_was_opened(const struct node *node)
{
    return node->class == &CLASS_VERSION && node->entry.was_opened;
}

/* Pushing locks the file's pages, as does a read that waits for us. Before an open, none can. */
static bool version_can_push(const struct node *node)
{
    return node->class == &CLASS_VERSION && !node->entry.was_opened && !node->entry.was_pushed &&
           !node->entry.is_expired && !file_is_slow(&node->entry.file);
}

/* The node's text with a reference, if its file holds just that; else null. */
static struct blob *version_borrow(const struct node *node)
{
    const struct codec *const codec = node_codec(node);
    return blob_ref(codec->rendered ? codec->rendered(&node->entry.file) : NULL);
}

bool entry_node_push(struct fs *fs, struct node *node)
{
    if (!version_can_push(node))
        return false;
    node->entry.was_pushed = true;
    /* This also brings what the open will need into the processor's cache. */
    if (!version_reload(fs, node))
        return true;
    CLEANUP(blob_drop) struct blob *borrowed = version_borrow(node);
    CLEANUP(buffer_release) struct buffer rendered = {0};
    if (!borrowed) {
        buffer_reserve(&rendered, node->entry.size);
        node_codec(node)->render(fs->store, node_key(node), &node->entry.file, &rendered);
    }
    const struct text text = borrowed ? blob_text(borrowed) : buffer_text(&rendered);
    struct fuse_bufvec pieces = FUSE_BUFVEC_INIT(text.size);
    pieces.buf[0].mem = (char *)text.data;
    if (!rendered.failed && text.size > 0 && text.size == node->entry.size)
        (void)fuse_lowlevel_notify_store(fs->session, node_id(fs, node), 0, &pieces,
                                         FUSE_BUF_NO_SPLICE);
    return true;
}

static int version_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    if (node->entry.is_expired && node->handles == 0 && !fs->skips_opens) {
        CLEANUP(file_release) struct file file = {0};
        if (!node_find_file(fs, node, &file))
            return -ESTALE;
        node_show(node, &file);
    }
    const int result = entry_stat(fs, node, status, timeout);
    if (node->entry.is_mixed || name_is_uncached(fs, node->parent, node->name))
        *timeout = 0;
    return result;
}

/*
 * Before each read, the kernel asks for expired attributes, and drops its pages if the mtime has
 * changed. So where those may be another handle's, each such answer gets a slightly different one.
 */
static void version_select(const struct request *request, struct node *node,
                           const struct handle *handle)
{
    if (!node->entry.is_refreshed)
        return;
    /* fstat names no handle. Take the caller's, or else the one with the newest version. */
    const struct handle *chosen = handle;
    for (const struct handle *next = request->fs->handles; next && !handle; next = next->next) {
        if (next->node != node || next->version.serial == 0)
            continue;
        if (!chosen || next->thread == request->thread ||
            (chosen->thread != request->thread && next->version.serial > chosen->version.serial))
            chosen = next;
    }
    if (chosen)
        node_show(node, &chosen->version);
    node->entry.time_shift =
        (uint16_t)(handle && node->entry.is_mixed ? node->entry.time_shift % 1000 + 1 : 0);
}

static int version_refresh(struct fs *fs, struct handle *handle, pid_t holder)
{
    struct node *const node = handle->node;
    CLEANUP(file_release) struct file file = {0};
    if (!node_find_file(fs, node, &file))
        return 0;
    holder_note_read(fs, handle, holder, &file);
    if (file.serial == (node->entry.is_refreshed ? handle->version : node->entry.file).serial)
        return 0;
    for (struct handle *other = fs->handles; other; other = other->next)
        if (other->node == node && other->version.serial == 0)
            other->version = file_copy(&node->entry.file);
    file_release(&handle->version);
    handle->version = file_copy(&file);
    if (node_child(node->parent, node->name) == node)
        notify_name_changed(fs, node->parent, node->name);
    node_show(node, &file);
    node->entry.is_refreshed = true;
    node->entry.is_mixed |= node->handles > 1;
    return 1;
}

static int version_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    if (info->flags & (O_ACCMODE | O_TRUNC))
        return estale_retry_begin(request, node->parent, node->name, RETRY_WRITE)
                   ? -ESTALE
                   : version_take_over(request, handle, info);
    late_save_await(request->fs, node->parent, node->name);
    /* A writer may have taken the node over meanwhile. */
    if (node->class != &CLASS_VERSION)
        return -ESTALE;
    const bool is_current = version_reload(request->fs, node) && !node->entry.is_refreshed;
    if (is_current && !(node->handles > 1 && locks_are_used(request->fs, node->lock_id)))
        estale_retry_take(request, node->parent, node->name, RETRY_READ);
    else if (estale_retry_begin(request, node->parent, node->name, RETRY_READ))
        return -ESTALE;
    estale_retry_note_open(request, false);
    if (is_current)
        store_mark_seen(request->fs->store, node_key(node));
    if (node->entry.is_refreshed) {
        version_select(request, node, NULL);
        handle->version = file_copy(&node->entry.file);
    }
    save_base_note_read(request->fs->saves, request_caller(request),
                        save_base_key(request->fs->store, node_codec(node), node_key(node)),
                        &node->entry.file);
    info->keep_cache = !node->entry.is_expired;
    if (!node->entry.was_opened) {
        entry_node_push(request->fs, node);
        ahead_note_open(request->fs, node);
    }
    node->entry.was_opened = true;
    return 0;
}

/*
 * A large file that is read from its start on is rendered as the reads come, so it is never in
 * memory as a whole. False, with no reply, if the read is better served from the whole.
 */
static bool part_reply(struct request *request, struct node *node, size_t size, size_t offset)
{
    const struct codec *const codec = node_codec(node);
    struct bookmark at =
        node->entry.bookmark.offset <= offset ? node->entry.bookmark : (struct bookmark){0};
    const size_t start = at.offset, end = MIN(offset + size, node->entry.size);
    if (!codec->render_next || !file_is_slow(&node->entry.file) || node->content || end == 0 ||
        offset - start > SKIP_MAX)
        return false;
    CLEANUP(buffer_release) struct buffer part = {0};
    while (at.offset < end) {
        /* The next read will begin within the last part, so the bookmark stays at its start. */
        node->entry.bookmark = at;
        if (!codec->render_next(&node->entry.file, node->entry.size, &at, &part))
            return false;
    }
    request_reply_part(request, buffer_text(&part), size, (off_t)(offset - start));
    return true;
}

static int version_read(struct request *request, struct node *node, struct handle *handle,
                        size_t size, off_t offset)
{
    (void)handle;
    CLEANUP(blob_drop) struct blob *borrowed = version_borrow(node);
    if (borrowed)
        request_reply_part(request, blob_text(borrowed), size, offset);
    else if (!part_reply(request, node, size, (size_t)offset))
        return request_reply_content(request, node, size, offset);
    return 0;
}

const struct node_class CLASS_VERSION = {
    .stat = version_stat,
    .set = entry_set,
    .truncate = version_truncate,
    .release = entry_release,
    .open = version_open,
    .refresh = version_refresh,
    .select = version_select,
    .render = entry_render,
    .read = version_read,
};
