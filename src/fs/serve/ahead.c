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
    if (!node->stub)
        return node->previous && node->previous->parent == node->parent ? node->previous : NULL;
    struct stub *const stub = stub_after(node->stub);
    return stub ? entry_wake(fs, stub) : NULL;
}

void ahead_note_open(struct fs *fs, const struct node *node)
{
    struct ahead *const ahead = &fs->ahead;
    const struct node *const earlier = node_listed_before(node);
    if (!earlier || !entry_node_was_opened(earlier))
        return;
    struct node *later = NULL;
    for (size_t i = 0; i < FILES_AHEAD && (later = node_listed_after(fs, node));
         i++, node = later) {
        bool is_wanted = entry_node_can_push(later) && ahead->file_count < AHEAD_FILES_MAX;
        for (size_t k = 0; k < ahead->file_count; k++)
            is_wanted &= ahead->files[k] != later;
        if (is_wanted) {
            later->references++;
            ahead->files[ahead->file_count++] = later;
        }
    }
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
    return fs->ahead.file_count > 0 || has_names(&fs->ahead);
}

void ahead_step(struct fs *fs)
{
    struct ahead *const ahead = &fs->ahead;
    if (ahead->file_count > 0) {
        struct node *const node = ahead->files[0];
        memmove(ahead->files, ahead->files + 1, --ahead->file_count * sizeof(void *));
        entry_node_push(fs, node);
        node_drop(fs, node, 1);
        return;
    }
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
