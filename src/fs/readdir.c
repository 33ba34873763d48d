#include "fs/readdir.h"

#include "fs/directory.h"
#include "fs/entry/file.h"

#include <linux/fuse.h>
#include <stdlib.h>

/* A receipt is late only if its reader gets no processor, or has a page fault that is slow. */
#define RECEIPT_PATIENCE (5 * SECOND)

/* No node or stub has an odd id. Receipts that were given up on have an earlier id. */
static fuse_ino_t receipt_id(const struct fs *fs)
{
    return 2 * fs->receipts.given_up + 3;
}

bool readdir_take_receipt(struct fs *fs, fuse_ino_t id)
{
    if (id == receipt_id(fs) && --fs->receipts.due == 0)
        fs_announce(fs);
    return id % 2 == 1 && id != FUSE_ROOT_ID;
}

void readdir_await_receipts(struct fs *fs)
{
    ahead_drop_nodes(fs);
    fs->receipts.waiters++;
    while (fs->receipts.due > 0 && fs->is_serving) {
        if (!fs_await(fs, RECEIPT_PATIENCE) && fs->receipts.due > 0) {
            fs->receipts.given_up++;
            fs->receipts.due = 0;
        }
    }
    fs->receipts.waiters--;
}

bool readdir_has_nodes_out(const struct fs *fs)
{
    return fs->receipts.due > 0 || fs->ahead.node_count > 0;
}

struct reply {
    char *bytes;
    size_t size;
    size_t used;
    bool is_plus;
    struct fuse_direntplus *last;
};

/* False if it does not fit. The name gets no node yet. */
static bool reply_add(struct reply *reply, fuse_req_t fuse, const char *name,
                      const struct listed *listed)
{
    const struct fuse_entry_param entry = {
        .attr = {.st_ino = listed->inode ? listed->inode : listed->offset,
                 .st_mode = listed->type}};
    char *const end = reply->bytes + reply->used;
    const size_t room = reply->size - reply->used;
    const off_t offset = (off_t)listed->offset;
    const size_t needed = reply->is_plus
                              ? fuse_add_direntry_plus(fuse, end, room, name, &entry, offset)
                              : fuse_add_direntry(fuse, end, room, name, &entry.attr, offset);
    if (needed > room)
        return false;
    reply->last = (void *)end;
    reply->used += needed;
    return true;
}

static struct fuse_direntplus *record_next(struct fuse_direntplus *record)
{
    return (void *)((char *)record + FUSE_DIRENTPLUS_SIZE(record));
}

/* Gives nodes to the entries in a reply, and a receipt to its last record if there are any. */
static bool batch_make(struct request *request, const struct handle *handle,
                       const struct reply *reply)
{
    struct fs *const fs = request->fs;
    bool has_nodes = false;
    stubs_expect(handle->node, handle->listing.count);
    for (struct fuse_direntplus *record = (void *)reply->bytes; record < reply->last;
         record = record_next(record)) {
        struct name name;
        *(char *)mempcpy(name.string, record->dirent.name, record->dirent.namelen) = '\0';
        fuse_ino_t id = ahead_take_node(fs, handle, name.string, record->dirent.off);
        if (id == 0 && (id = entry_listed(fs, handle->node, name.string)) == 0)
            continue;
        struct fuse_entry_param entry = {.ino = id, .entry_timeout = CACHE_LONG};
        entry_describe_listed(fs, id, &entry.attr, &entry.attr_timeout);
        fuse_add_direntry_plus(request->fuse, (char *)record, FUSE_DIRENTPLUS_SIZE(record),
                               name.string, &entry, (off_t)record->dirent.off);
        has_nodes = true;
    }
    if (has_nodes) {
        reply->last->entry_out = (struct fuse_entry_out){.nodeid = receipt_id(fs)};
        fs->receipts.due++;
    }
    return has_nodes;
}

/* The kernel did not take the reply. */
static void batch_undo(struct fs *fs, const struct reply *reply)
{
    for (struct fuse_direntplus *record = (void *)reply->bytes; record < reply->last;
         record = record_next(record))
        if (record->entry_out.nodeid)
            node_forget(fs, record->entry_out.nodeid, 1);
    readdir_take_receipt(fs, receipt_id(fs));
}

void readdir_reply(struct request *request, struct handle *handle, size_t size, off_t offset,
                   bool is_plus)
{
    struct fs *const fs = request->fs;
    struct node *const directory = handle->node;
    struct listing *const listing = &handle->listing;
    CLEANUP(pointer_free) char *bytes = malloc(size);
    int result = bytes ? 0 : -ENOMEM;
    if (result == 0)
        result = offset == 0 || listing->count == 0
                     ? directory_list(fs, directory, listing)
                     : directory_update_listing(fs, directory, listing);
    if (result < 0) {
        request_reply(request, result);
        return;
    }
    struct reply reply = {bytes, size, .is_plus = is_plus};
    size_t next = listing_seek(listing, (uint64_t)offset);
    for (; next < listing->count; next++) {
        const struct listed *const listed = &listing->items[next];
        if (!listed->is_removed &&
            !reply_add(&reply, request->fuse, listing->names.data + listed->name, listed))
            break;
    }
    const bool is_batch = is_plus && reply.last && directory->class->lists_nodes &&
                          !fs->dispatch.is_changing && fs->receipts.waiters == 0 &&
                          batch_make(request, handle, &reply);
    if (fuse_reply_buf(request->fuse, bytes, reply.used) < 0 && is_batch)
        batch_undo(fs, &reply);
    else if (is_batch)
        ahead_note_batch(fs, handle, next);
}
