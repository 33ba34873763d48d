#include "fs/notify.h"

#include "base/clock.h"
#include "fs/collection.h"
#include "fs/pages/pages.h"
#include "fs/readdir.h"
#include "fs/side/names.h"
#include "fs/watchers.h"
#include "save/markdown/codec_markdown.h"

#include <stdlib.h>

struct notice {
    struct work_item item;
    struct fs *fs;
    fuse_ino_t directory;
    char name[]; /* empty for the directory itself */
};

static void notice_run(struct work_item *item)
{
    const struct notice *const notice = (const struct notice *)item;
    assert(!lock_is_held(RANK_FS)); /* the kernel may make this wait for a request */
    struct fuse_session *const session = notice->fs->session;
    /* These fail if the kernel has nothing cached, and then there is nothing to do. */
    if (notice->name[0])
        (void)fuse_lowlevel_notify_inval_entry(session, notice->directory, notice->name,
                                               strlen(notice->name));
    else
        (void)fuse_lowlevel_notify_inval_inode(session, notice->directory, 0, 0);
}

static void notice_send(struct fs *fs, const struct node *directory, const char *name)
{
    assert(lock_is_held(RANK_FS));
    const size_t size = strlen(name) + 1;
    struct notice *const notice = fs->is_serving ? malloc(sizeof *notice + size) : NULL;
    if (!notice)
        return;
    *notice = (struct notice){{NULL, notice_run}, fs, node_id(fs, directory)};
    memcpy(notice->name, name, size);
    work_queue_push(&fs->notifier, &notice->item);
}

void notify_name_changed(struct fs *fs, struct node *directory, const char *name)
{
    struct node *const node = node_child(directory, name);
    if (node)
        node_detach(node);
    struct stub *const stub = stub_find(directory, name);
    if (stub)
        stub_detach(stub);
    notice_send(fs, directory, name);
}

/* Unlike the other notices, this one takes no lock in the kernel that a request could hold. */
static void attributes_expire(const struct fs *fs, fuse_ino_t id)
{
    if (fs->is_serving)
        (void)fuse_lowlevel_notify_inval_inode(fs->session, id, -1, 0);
}

void notify_file_changed(struct fs *fs, struct node *directory, const char *name)
{
    const fuse_ino_t id = node_child_id(fs, directory, name);
    if (id == 0)
        return;
    struct node *const node = node_of(fs, id);
    if (node)
        node->entry.is_expired = true;
    else
        stub_expire(stub_of_id(id));
    attributes_expire(fs, id);
    notify_name_changed(fs, directory, name);
}

/* The kernel drops a listing that it has kept once it sees another modification time. */
void notify_listing_changed(struct fs *fs, struct node *directory)
{
    const struct timespec now = time_to_timespec(clock_now());
    if (fs->info->is_writable && directory->fd >= 0)
        (void)utimensat(directory->fd, "", (const struct timespec[]){now, now}, AT_EMPTY_PATH);
    attributes_expire(fs, node_id(fs, directory));
    notice_send(fs, directory, "");
}

static void entry_name_forget(struct fs *fs, struct entry_key key)
{
    struct node *const directory = node_child(fs->root, key.directory);
    if (directory)
        directory_note_change(fs, directory, key.name);
    if (node_child_id(fs, directory, key.name))
        notify_name_changed(fs, directory, key.name);
}

static void collection_changed(struct fs *fs, const char *name)
{
    struct node *const directory = node_child(fs->root, name);
    const bool is_gone = !directory_holds_collection(fs, fs->root, name);
    collection_restore(fs, name);
    /*
     * If the real directory stayed, files saved in it would silently become side files. Removing it
     * fails, as it should, if it has side files already.
     */
    if (is_gone && fs->info->is_writable)
        (void)side_remove(fs, fs->root, name, AT_REMOVEDIR);
    if (is_gone)
        pages_note_collection_gone(fs, name);
    if (directory && fs->info->is_writable)
        directory_touch(directory);
    if (directory)
        notice_send(fs, directory, "");
    /* A collection that has no node yet may have taken the name of a side directory. */
    if (is_gone || !directory)
        notify_name_changed(fs, fs->root, name);
}

void notify_entry_changed(void *context, struct entry_key key)
{
    assert(lock_is_held(RANK_FS));
    entry_name_forget(context, key);
    pages_note_change(context, key, false);
    collection_changed(context, key.directory);
}

/* The entry has changed, come or gone, but not through its JSON file. */
static void json_file_changed(struct fs *fs, struct entry_key key, bool tells_watchers)
{
    struct node *const directory = node_child(fs->root, key.directory);
    collection_restore(fs, key.directory);
    if (!directory || page_key_is_new(key))
        return;
    directory_note_change(fs, directory, key.name);
    notify_file_changed(fs, directory, key.name);
    notify_listing_changed(fs, directory);
    if (tells_watchers)
        watchers_note_change(fs, key);
}

void notify_entry_saved(void *context, const struct saved *saved)
{
    struct fs *const fs = context;
    const struct entry_key from = {saved->key.directory, saved->from};
    if (saved->codec != &CODEC_JSON && !(from.name && page_key_is_new(from))) {
        if (from.name)
            json_file_changed(fs, from, true);
        json_file_changed(fs, saved->key, true);
    }
    pages_note_save(fs, saved);
    watchers_tell(fs);
}

/* Watchers of the other file are not told of a removal that is probably part of a save. */
void notify_entry_removed(struct request *request, const struct codec *codec, struct entry_key key,
                          bool expects_replacement)
{
    struct fs *const fs = request->fs;
    if (codec == &CODEC_JSON) {
        pages_note_change(fs, key, !expects_replacement);
    } else {
        json_file_changed(fs, key, !expects_replacement);
        pages_note_removal(fs, key, request_caller(request)->process);
    }
    watchers_tell(fs);
}

void notify_attributes_changed(struct fs *fs, const struct codec *codec, struct entry_key key)
{
    if (codec == &CODEC_JSON)
        pages_note_change(fs, key, false);
    else
        notify_file_changed(fs, node_child(fs->root, key.directory), key.name);
}

void notify_store_changed(void *context, struct entry_key key)
{
    struct fs *const fs = context;
    struct lock *locked = lock_take_in_turn(&fs->lock);
    readdir_await_receipts(fs);
    if (key.name) {
        entry_name_forget(fs, key);
        watchers_note_change(fs, key);
        pages_note_change(fs, key, true);
    } else {
        collection_changed(fs, key.directory);
        watchers_tell(fs);
    }
    lock_release(&locked);
}

struct fresh_reply {
    struct work_item item;
    struct fuse_session *session;
    fuse_req_t fuse;
    int result;
    size_t count;
    fuse_ino_t nodes[];
};

bool fresh_reply_reserve(struct fresh_reply **reply)
{
    const size_t count = *reply ? (*reply)->count : 0;
    struct fresh_reply *const grown =
        realloc(*reply, sizeof *grown + (count + 1) * sizeof *grown->nodes);
    if (!grown)
        return false;
    grown->count = count;
    *reply = grown;
    return true;
}

void fresh_reply_add(const struct fs *fs, struct fresh_reply *reply, const struct node *node)
{
    reply->nodes[reply->count++] = node_id(fs, node);
}

static void fresh_reply_run(struct work_item *item)
{
    const struct fresh_reply *const reply = (const struct fresh_reply *)item;
    for (size_t i = 0; i < reply->count; i++)
        (void)fuse_lowlevel_notify_inval_inode(reply->session, reply->nodes[i], 0, 0);
    fuse_reply_err(reply->fuse, -reply->result);
}

void fresh_reply_send(struct fs *fs, struct fresh_reply *reply, fuse_req_t fuse, int result)
{
    if (!reply || reply->count == 0) {
        free(reply);
        fuse_reply_err(fuse, -result);
        return;
    }
    reply->item.run = fresh_reply_run;
    reply->session = fs->session;
    reply->fuse = fuse;
    reply->result = result;
    work_queue_push(&fs->refresher, &reply->item);
}
