#include "fs/entry/node.h"

#include "fs/locks.h"
#include "save/draft.h"
#include "save/save_base.h"

ino_t entry_lock_id(const struct fs *fs, struct entry_key key)
{
    const struct node collection = {.inode = node_inode_for(fs->root, key.directory)};
    return node_inode_for(&collection, key.name);
}

struct node *entry_node_new(struct fs *fs, const struct node_class *class, struct node *directory,
                            const char *name)
{
    struct node *const node = node_new(fs, class, directory, name);
    if (node)
        node->lock_id = entry_lock_id(fs, node_key(node));
    return node;
}

void node_set_file(struct node *node, const struct file *file)
{
    if (node->entry.file.serial != file->serial) {
        node->entry.size = 0;
        node->entry.bookmark = (struct bookmark){0};
    }
    file_release(&node->entry.file);
    node->entry.file = file_copy(file);
}

void node_set_size(struct node *node, size_t size)
{
    node->entry.size = size < UINT32_MAX ? (uint32_t)size : 0;
}

void node_show(struct node *node, const struct file *file)
{
    if (node->entry.file.serial == file->serial)
        return;
    node_set_file(node, file);
    node_drop_content(node);
}

bool node_find_file(struct fs *fs, const struct node *node, struct file *file)
{
    return save_manager_find_as(fs->saves, node_codec(node), node_key(node), file) == 0;
}

bool version_reload(struct fs *fs, struct node *node)
{
    CLEANUP(file_release) struct file file = {0};
    if (!node_find_file(fs, node, &file) || file.serial != node->entry.file.serial)
        return false;
    node->entry.file.attributes = file.attributes;
    return true;
}

void entry_nodes_move(struct fs *fs, struct entry_key from, struct node *directory,
                      const char *name)
{
    const ino_t lock_id = entry_lock_id(fs, from);
    for (const struct handle *handle = fs->handles; handle; handle = handle->next) {
        struct node *const node = handle->node;
        if (node->lock_id != lock_id || node->class->is_side)
            continue;
        node_detach(node);
        if (node_move(fs, node, directory, name))
            node->lock_id = entry_lock_id(fs, node_key(node));
    }
    locks_wake(fs);
}

static void stub_unload(struct fs *fs, struct stub *stub)
{
    const struct file held = stub_file(fs, stub);
    CLEANUP(file_release) struct file file = {0};
    if (!entry_is_settled(held.entry) &&
        store_find(fs->store, entry_key_at(stub_directory(stub), stub_name(stub)), &file) &&
        file.serial == held.serial)
        stub_restate(stub, file.entry);
}

void entry_nodes_unload(void *context)
{
    struct fs *const fs = context;
    CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
    for (struct node *node = fs->nodes; node; node = node->next) {
        CLEANUP(file_release) struct file file = {0};
        if (node->class == &CLASS_VERSION && !node->entry.draft &&
            !entry_is_settled(node->entry.file.entry) && node_find_file(fs, node, &file) &&
            file.serial == node->entry.file.serial)
            entry_assign(&node->entry.file.entry, file.entry);
        for (struct stub *stub = stub_last(node); stub; stub = stub_before(stub))
            if (!stub_node(stub))
                stub_unload(fs, stub);
    }
    save_base_note_unloaded(fs->saves);
}

void entry_note_read(struct fs *fs, pid_t process, const struct codec *codec, struct entry_key key,
                     const struct file *file)
{
    save_base_note_shown(fs->saves, &(struct caller){.process = process},
                         save_base_key(fs->store, codec, key), file);
    store_mark_seen(fs->store, key);
}

void holder_note_read(struct fs *fs, const struct handle *handle, pid_t holder,
                      const struct file *file)
{
    const struct codec *const codec = node_codec(handle->node);
    const struct entry_key key = node_key(handle->node);
    entry_note_read(fs, holder, codec, key, file);
    save_base_note_lent(fs->saves, handle->thread, save_base_key(fs->store, codec, key), file);
}

void entry_node_describe(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    const struct draft *const draft = node->entry.draft;
    struct attributes attributes = draft ? draft_attributes(draft) : node->entry.file.attributes;
    size_t size = draft ? draft_text(draft).size : node->entry.size;
    if (!draft && size == 0) {
        size = node_codec(node)->size(fs->store, node_key(node), &node->entry.file);
        node_set_size(node, size);
    }
    /* With a size of 0 the kernel would not ask for the text, and a reader would see no error. */
    const bool is_unknown = size == CODEC_SIZE_UNKNOWN;
    if (is_unknown)
        size = 1;
    attributes.modified += node->entry.time_shift;
    *status = stat_of(node->inode, S_IFREG, size, &attributes);
    /* A draft node is private, and only its own writes change it, which the kernel sees. */
    *timeout = is_unknown ? 0 : CACHE_LONG;
}

int entry_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    if (!node->entry.draft)
        version_reload(fs, node);
    entry_node_describe(fs, node, status, timeout);
    return 0;
}

size_t file_render_slowly(struct fs *fs, const struct codec *codec, struct entry_key key,
                          const struct file *file, struct buffer *out)
{
    const struct name directory = name_copy(key.directory), name = name_copy(key.name);
    key = (struct entry_key){directory.string, name.string};
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(true);
    if (!out)
        return codec->size(fs->store, key, file);
    codec->render(fs->store, key, file, out);
    return out->size;
}

int entry_render(struct fs *fs, struct node *node, struct buffer *out)
{
    const struct codec *const codec = node_codec(node);
    const struct entry_key key = node_key(node);
    CLEANUP(file_release) struct file file = file_copy(&node->entry.file);
    /* A refreshed node changes with each reader, and might never be rendered in time. */
    if (!file_is_slow(&file) || node->entry.is_refreshed)
        codec->render(fs->store, key, &file, out);
    else
        file_render_slowly(fs, codec, key, &file, out);
    if (file.serial != node->entry.file.serial)
        return RENDER_OUTDATED;
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(out->failed && file_is_slow(&file));
    return out->failed ? file_render_failure(&file) : 0;
}

void entry_release(struct fs *fs, struct node *node)
{
    (void)fs;
    assert(!node->entry.draft && node->entry.writers == 0);
    file_release(&node->entry.file);
}
