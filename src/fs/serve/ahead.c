#include "fs/serve/ahead.h"

#include "fs/entry/file.h"

#include <sys/param.h>

enum {
    NAMES_PER_STEP = 2,
    FILES_AHEAD = 3,
};

static fuse_ino_t node_pop(struct ahead *ahead)
{
    const fuse_ino_t id = ahead->nodes[ahead->first_node].id;
    ahead->first_node = (ahead->first_node + 1) % AHEAD_NODES_MAX;
    ahead->node_count--;
    return id;
}

void ahead_drop_nodes(struct fs *fs)
{
    while (fs->ahead.node_count > 0)
        node_forget(fs, node_pop(&fs->ahead), 1);
    fs->ahead.lister = NULL;
}

/* Of several who list at once, the first is served. */
void ahead_note_batch(struct fs *fs, struct handle *handle, size_t next)
{
    struct ahead *const ahead = &fs->ahead;
    if (ahead->lister && ahead->lister != handle)
        return;
    ahead->next = ahead->node_count > 0 ? MAX(ahead->next, next) : next;
    ahead->lister = handle;
}

uint64_t ahead_take_node(struct fs *fs, const struct handle *handle, const char *name,
                         uint64_t offset)
{
    struct ahead *const ahead = &fs->ahead;
    while (ahead->lister == handle && ahead->node_count > 0 &&
           ahead->nodes[ahead->first_node].offset <= offset) {
        const fuse_ino_t id = node_pop(ahead);
        if (node_child_id(fs, handle->node, name) == id)
            return id;
        node_forget(fs, id, 1);
    }
    return 0;
}

/* Stubs keep the order of their listing. Other nodes are made in that order. */
static const struct node *node_listed_before(const struct node *node)
{
    if (!node->stub)
        return node->next && node->next->parent == node->parent ? node->next : NULL;
    const struct stub *const stub = stub_before(node->stub);
    return stub ? stub_node(stub) : NULL;
}

static struct node *node_listed_after(struct fs *fs, const struct node *node)
{
    if (node->stub) {
        struct stub *const stub = stub_after(node->stub);
        return stub ? entry_wake(fs, stub) : NULL;
    }
    /* Not a private node, which a second lookup may move on to another version. */
    struct node *const later = node->previous;
    return later && node_child(node->parent, later->name) == later ? later : NULL;
}

/* The reader is waiting, so this does no more than take note. */
void ahead_note_open(struct fs *fs, struct node *node)
{
    const struct node *const earlier = node_listed_before(node);
    if (!earlier || !entry_node_was_opened(earlier))
        return;
    node->references++;
    if (fs->ahead.opened)
        node_drop(fs, fs->ahead.opened, 1);
    fs->ahead.opened = node;
}

/* Pushes one of the files that follow the opened one. False if they are all there. */
static bool file_push_next(struct fs *fs)
{
    struct node *node = fs->ahead.opened;
    for (size_t i = 0; i < FILES_AHEAD && (node = node_listed_after(fs, node)); i++)
        if (entry_node_push(fs, node))
            return true;
    return false;
}

void ahead_note_close(struct fs *fs, const struct handle *handle)
{
    if (fs->ahead.lister == handle)
        ahead_drop_nodes(fs);
}

static bool has_names(const struct ahead *ahead)
{
    return ahead->lister && ahead->node_count < AHEAD_NODES_MAX &&
           ahead->next < ahead->lister->listing.count;
}

bool ahead_has_work(const struct fs *fs)
{
    return fs->ahead.opened || has_names(&fs->ahead);
}

void ahead_step(struct fs *fs)
{
    struct ahead *const ahead = &fs->ahead;
    if (ahead->opened && file_push_next(fs))
        return;
    if (ahead->opened)
        node_drop(fs, TAKE(ahead->opened), 1);
    for (size_t i = 0; i < NAMES_PER_STEP && has_names(ahead); i++) {
        const struct listing *const listing = &ahead->lister->listing;
        const struct listed *const listed = &listing->items[ahead->next++];
        const fuse_ino_t id =
            entry_listed(fs, ahead->lister->node, listing->names.data + listed->name);
        if (id)
            ahead->nodes[(ahead->first_node + ahead->node_count++) % AHEAD_NODES_MAX] =
                (struct prepared){id, listed->offset};
    }
}
