#include "fs/serve/dispatch.h"

#include "fs/entry/file.h"
#include "fs/pages/pages.h"
#include "fs/readdir.h"
#include "fs/side/node.h"
#include "save/draft.h"

#include <linux/fuse.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OPCODE_STATX = 52 /* older kernel headers lack FUSE_STATX */
};

enum request_kind {
    KIND_READ,
    KIND_CHANGE,
    KIND_LATE_SAVE,
};

struct waiting_change {
    struct waiting_change *next;
    enum request_kind kind;
    struct fuse_buf buffer;
    uint64_t bytes[]; /* aligned for the kernel's structures */
};

static _Thread_local bool is_in_change;

/* ---- Telling reads from changes ---- */

/* Whether anything can be saved through it, now or when it is closed. Null is a sleeping stub. */
static bool node_may_save(const struct node *node)
{
    return node && node->class->save && (!node->class->is_side || node->side.open_rename);
}

static enum request_kind release_kind(const struct fs *fs, const struct handle *handle)
{
    if (!handle)
        return KIND_READ;
    const struct node *const node = handle->node;
    if (lock_table_of_handle(&fs->locks.table, handle))
        return KIND_LATE_SAVE;
    if (!node_may_save(node))
        return handle->writes ? KIND_CHANGE : KIND_READ;
    return node->class->is_side || (node->entry.draft && !draft_is_settled(node->entry.draft))
               ? KIND_LATE_SAVE
               : KIND_CHANGE;
}

static bool flush_changes(const struct fs *fs, const struct fuse_flush_in *flush)
{
    struct handle *const handle = handle_of_id(flush->fh);
    const struct file_lock range = {handle, flush->lock_owner, .last = LOCK_END_OF_FILE};
    return handle && (node_may_save(handle->node) || lock_table_own(&fs->locks.table, &range));
}

static enum request_kind kind_of(const struct fs *fs, const struct fuse_in_header *header)
{
    const void *const body = header + 1;
    switch (header->opcode) {
    case FUSE_LOOKUP:
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_GETATTR:
    case FUSE_READLINK:
    case FUSE_READ:
    case FUSE_OPENDIR:
    case FUSE_READDIR:
    case FUSE_READDIRPLUS:
    case FUSE_RELEASEDIR:
    case FUSE_STATFS:
    /* Readers send these too, and they are only refused. */
    case FUSE_IOCTL:
    case FUSE_GETXATTR:
    case FUSE_LISTXATTR:
    case FUSE_LSEEK:
    case FUSE_POLL:
    case FUSE_COPY_FILE_RANGE:
    case OPCODE_STATX:
        return KIND_READ;
    case FUSE_OPEN:
        return (((const struct fuse_open_in *)body)->flags & (O_ACCMODE | O_TRUNC)) ||
                       node_may_save(node_of(fs, header->nodeid))
                   ? KIND_CHANGE
                   : KIND_READ;
    case FUSE_FSYNC:
        return node_may_save(node_of(fs, header->nodeid)) ? KIND_CHANGE : KIND_READ;
    case FUSE_FLUSH:
        return flush_changes(fs, body) ? KIND_CHANGE : KIND_READ;
    case FUSE_RELEASE:
        return release_kind(fs, handle_of_id(((const struct fuse_release_in *)body)->fh));
    default:
        return KIND_CHANGE;
    }
}

/* ---- Running them ---- */

/* Returns 0 once libfuse can be given the request, or else the error to refuse it with. */
static int request_prepare(struct fs *fs, const struct fuse_in_header *header)
{
    /*
     * libfuse 3.18.0 to 3.18.2, if built without statx, never answer that request. After one ENOSYS
     * the kernel uses getattr instead.
     */
    if (header->opcode == OPCODE_STATX)
        return -ENOSYS;
    struct stub *const stub = header->opcode == FUSE_FORGET ? NULL : stub_of_id(header->nodeid);
    return !stub || entry_wake(fs, stub) ? 0 : -ENOMEM;
}

static void request_run(struct fs *fs, const struct fuse_buf *buffer)
{
    const struct fuse_in_header *const header = buffer->mem;
    const struct fuse_out_header refusal = {sizeof refusal, request_prepare(fs, header),
                                            header->unique};
    /* If this fails, the caller has given up or the mount is gone. */
    if (refusal.error == 0)
        fuse_session_process_buf(fs->session, buffer);
    else
        (void)!write(fuse_session_fd(fs->session), &refusal, sizeof refusal);
    side_trim_path_fds(fs);
}

static void change_run(struct fs *fs, const struct fuse_buf *buffer, enum request_kind kind)
{
    readdir_await_receipts(fs);
    request_run(fs, buffer);
    pages_tidy(fs);
    fs->dispatch.late_saves_ended += kind == KIND_LATE_SAVE;
    fs->dispatch.changes_ended++;
    fs_announce(fs);
}

/* False without memory. */
static bool change_put_off(struct dispatch *dispatch, const struct fuse_buf *buffer,
                           enum request_kind kind)
{
    const size_t size = ((const struct fuse_in_header *)buffer->mem)->len;
    struct waiting_change *const change = malloc(sizeof *change + size);
    if (!change)
        return false;
    *change = (struct waiting_change){NULL, kind, {.size = size, .mem = change->bytes}};
    memcpy(change->bytes, buffer->mem, size);
    *(dispatch->first ? &dispatch->last->next : &dispatch->first) = change;
    dispatch->last = change;
    return true;
}

void dispatch_request(struct fs *fs, const struct fuse_buf *buffer)
{
    assert(lock_is_held(RANK_FS) && !(buffer->flags & FUSE_BUF_IS_FD));
    struct dispatch *const dispatch = &fs->dispatch;
    const enum request_kind kind = kind_of(fs, buffer->mem);
    if (kind == KIND_READ) {
        request_run(fs, buffer);
        /* A change that is in slow work may hold names that this would free. */
        if (!dispatch->is_changing)
            pages_tidy(fs);
        return;
    }
    dispatch->late_saves += kind == KIND_LATE_SAVE;
    if (dispatch->is_changing && change_put_off(dispatch, buffer, kind))
        return;
    /* Without memory it waits here, as the leader, so that no later request is read meanwhile. */
    while (dispatch->is_changing)
        pthread_cond_wait(&fs->has_news, &fs->lock.mutex);
    dispatch->is_changing = is_in_change = true;
    change_run(fs, buffer, kind);
    for (struct waiting_change *change; (change = dispatch->first); free(change)) {
        dispatch->first = change->next;
        change_run(fs, &change->buffer, change->kind);
    }
    dispatch->is_changing = is_in_change = false;
}

bool dispatch_is_in_change(void)
{
    return is_in_change;
}

bool dispatch_has_late_saves(const struct fs *fs)
{
    return fs->dispatch.late_saves_ended < fs->dispatch.late_saves && !is_in_change;
}

void dispatch_await_late_saves(struct fs *fs)
{
    const uint64_t arrived = fs->dispatch.late_saves;
    while (fs->dispatch.late_saves_ended < arrived && !is_in_change)
        (void)fs_await(fs, SECOND);
}

bool dispatch_await_change(struct fs *fs)
{
    const uint64_t ended = fs->dispatch.changes_ended;
    while (fs->dispatch.is_changing && fs->dispatch.changes_ended == ended && !is_in_change)
        (void)fs_await(fs, SECOND);
    return fs->dispatch.changes_ended != ended;
}
