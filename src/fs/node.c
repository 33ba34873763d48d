#include "fs/node.h"

#include "fs/locks.h"
#include "model/shared_name.h"

#include <stdlib.h>

enum {
    LONG_LISTING = 16384 /* names, which take about a megabyte */
};

struct node *node_new(struct fs *fs, const struct node_class *class, struct node *parent,
                      const char *name)
{
    CLEANUP(pointer_free) struct node *node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    node->name = shared_name_new(name);
    if (!node->name)
        return NULL;
    node->class = class;
    node->parent = parent;
    node->fd = -1;
    node->inode = node->lock_id = node_inode_for(parent, name);
    if (parent)
        parent->references++;
    node->next = fs->nodes;
    if (fs->nodes)
        fs->nodes->previous = node;
    fs->nodes = node;
    return TAKE(node);
}

ino_t node_inode_for(const struct node *parent, const char *name)
{
    return inode_of_name(parent ? parent->inode : 0, text_of(name));
}

struct node *node_child(const struct node *parent, const char *name)
{
    return parent ? name_map_get(&parent->children, name) : NULL;
}

fuse_ino_t node_child_id(const struct fs *fs, const struct node *parent, const char *name)
{
    const struct node *const node = node_child(parent, name);
    if (node)
        return node_id(fs, node);
    const struct stub *const stub = stub_find(parent, name);
    return stub ? stub_id(stub) : 0;
}

void node_attach(struct node *node)
{
    assert(!stub_find(node->parent, node->name));
    name_map_put(&node->parent->children, node);
}

void node_detach(struct node *node)
{
    if (node_child(node->parent, node->name) == node)
        name_map_remove(&node->parent->children, node->name);
}

bool node_move(struct fs *fs, struct node *node, struct node *parent, const char *name)
{
    if (node->parent == parent && strcmp(node->name, name) == 0)
        return true;
    const char *const copy = shared_name_new(name);
    if (!copy)
        return false;
    struct node *const old = node->parent;
    shared_name_drop(&node->name);
    node->name = copy;
    node->parent = parent;
    parent->references++;
    node_drop(fs, old, 1);
    return true;
}

static void node_free(struct fs *fs, struct node *node)
{
    if (node->class->release)
        node->class->release(fs, node);
    for (size_t i = 0; i < CONTENTS_KEPT; i++)
        if (fs->contents[i] == node)
            fs->contents[i] = NULL;
    *(node->previous ? &node->previous->next : &fs->nodes) = node->next;
    if (node->next)
        node->next->previous = node->previous;
    if (node->class->has_stubs)
        stubs_release(&node->stubs);
    fd_close(&node->fd);
    node_drop_content(node);
    name_map_release(&node->children);
    shared_name_drop(&node->name);
    free(node);
}

void node_drop(struct fs *fs, struct node *node, uint64_t count)
{
    for (; node != fs->root; count = 1) {
        assert(node->references >= count);
        node->references -= count;
        if (node->references > 0)
            return;
        struct node *const parent = node->parent;
        struct stub *const stub = node->stub;
        node_detach(node);
        node_free(fs, node);
        if (stub)
            stub_free(fs, stub);
        node = parent;
    }
}

void node_forget(struct fs *fs, fuse_ino_t id, uint64_t count)
{
    struct node *const node = node_of(fs, id);
    assert(node || count == 1);
    if (node)
        node_drop(fs, node, count);
    else
        stub_free(fs, stub_of_id(id));
}

struct node *node_of(const struct fs *fs, fuse_ino_t id)
{
    const struct stub *const stub = stub_of_id(id);
    if (stub)
        return stub_node(stub);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back the address it was given */
    return id == FUSE_ROOT_ID ? fs->root : (struct node *)(uintptr_t)id;
}

fuse_ino_t node_id(const struct fs *fs, const struct node *node)
{
    if (node->stub)
        return stub_id(node->stub);
    return node == fs->root ? FUSE_ROOT_ID : (uintptr_t)node;
}

/* The kernel asks for several parts of a file at once, and one rendering serves them all. */
static int node_render(struct fs *fs, struct node *node)
{
    if (node->is_rendering) {
        (void)fs_await(fs, SECOND);
        return RENDER_OUTDATED;
    }
    struct buffer content = {0};
    node->is_rendering = true;
    int result = node->class->render(fs, node, &content);
    node->is_rendering = false;
    fs_announce(fs);
    node->content = result == 0 && !content.failed ? malloc(sizeof content) : NULL;
    if (node->content) {
        *node->content = content;
        return 0;
    }
    buffer_release(&content);
    return result == 0 ? -ENOMEM : result;
}

void node_drop_content(struct node *node)
{
    if (node->content)
        buffer_release(node->content);
    free(TAKE(node->content));
}

int node_content(struct fs *fs, struct node *node, struct text *content)
{
    const int result = node->content ? 0 : node_render(fs, node);
    if (result != 0)
        return result;
    /* If the file is not open, no close will free its content. Keep only the last few such. */
    bool is_kept = node->handles > 0;
    for (size_t i = 0; i < CONTENTS_KEPT; i++)
        is_kept |= fs->contents[i] == node;
    if (!is_kept) {
        if (fs->contents[0])
            node_drop_content(fs->contents[0]);
        memmove(fs->contents, fs->contents + 1, (CONTENTS_KEPT - 1) * sizeof(void *));
        fs->contents[CONTENTS_KEPT - 1] = node;
    }
    *content = buffer_text(node->content);
    return 0;
}

struct handle *handle_new(struct fs *fs, struct node *node)
{
    struct handle *const handle = malloc(sizeof *handle);
    if (!handle)
        return NULL;
    *handle = (struct handle){.node = node, .next = fs->handles, .fd = -1};
    if (fs->handles)
        fs->handles->previous = handle;
    fs->handles = handle;
    node->references++;
    node->handles++;
    return handle;
}

void handle_free(struct fs *fs, struct handle *handle)
{
    struct node *const node = handle->node;
    assert(lock_is_held(RANK_FS) && node->handles > 0);
    /* Any other close may be in a read, which must leave the locks alone. */
    const bool frees_locks = lock_table_of_handle(&fs->locks.table, handle);
    locks_close(fs, handle);
    ahead_note_close(fs, handle);
    if (node->class->close)
        node->class->close(fs, handle);
    *(handle->previous ? &handle->previous->next : &fs->handles) = handle->next;
    if (handle->next)
        handle->next->previous = handle->previous;
    fd_close(&handle->fd);
    fs->wants_trim |= handle->listing.count >= LONG_LISTING;
    listing_release(&handle->listing);
    file_release(&handle->version);
    free(handle);
    if (--node->handles == 0)
        node_drop_content(node);
    node_drop(fs, node, 1);
    if (frees_locks)
        locks_wake(fs);
}

struct handle *handle_of_id(uint64_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back the address it was given */
    return (struct handle *)(uintptr_t)id;
}

void nodes_free(struct fs *fs)
{
    while (fs->nodes)
        node_free(fs, fs->nodes);
    fs->root = NULL;
}

struct stat stat_of(ino_t inode, mode_t type, size_t size, const struct attributes *attributes)
{
    const struct timespec modified = time_to_timespec(attributes->modified);
    return (struct stat){.st_ino = inode,
                         .st_mode = type | attributes->mode,
                         .st_nlink = 1,
                         .st_uid = attributes->user,
                         .st_gid = attributes->group,
                         .st_size = (off_t)size,
                         .st_blocks = (blkcnt_t)((size + 511) / 512),
                         .st_blksize = 65536,
                         .st_atim = modified,
                         .st_mtim = modified,
                         .st_ctim = time_to_timespec(attributes->changed)};
}

struct stat stat_plain(const struct fs *fs, const struct node *node, mode_t type, size_t size,
                       int64_t time)
{
    struct attributes plain = store_default_attributes(fs->store, time);
    const mode_t readers = plain.mode & 0044;
    plain.mode = S_ISDIR(type) ? 0700 | readers | readers >> 2 : S_ISLNK(type) ? 0777 : plain.mode;
    return stat_of(node->inode, type, size, &plain);
}
