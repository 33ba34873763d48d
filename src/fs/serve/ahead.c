#include "fs/serve/ahead.h"

#include "fs/entry/file.h"

#include <sys/param.h>

enum {
    NAMES_PER_STEP = 2,
    FILES_AHEAD = 3,
};

static struct node *node_pop(struct ahead *ahead)
{
    struct node *const node = ahead->nodes[ahead->first_node];
    ahead->first_node = (ahead->first_node + 1) % AHEAD_NODES_MAX;
    ahead->node_count--;
    return node;
}

void ahead_drop_nodes(struct fs *fs)
{
    while (fs->ahead.node_count > 0)
        node_drop(fs, node_pop(&fs->ahead), 1);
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

struct node *ahead_take_node(struct fs *fs, const struct handle *handle, const char *name,
                             uint64_t offset)
{
    struct ahead *const ahead = &fs->ahead;
    while (ahead->lister == handle && ahead->node_count > 0 &&
           ahead->nodes[ahead->first_node]->inode <= offset) {
        struct node *const node = node_pop(ahead);
        if (node_child(handle->node, name) == node)
            return node;
        node_drop(fs, node, 1);
    }
    return NULL;
}

/* A batch makes its nodes in the order of the listing, so they are neighbours in fs->nodes. */
void ahead_note_open(struct fs *fs, const struct node *node)
{
    struct ahead *const ahead = &fs->ahead;
    if (!node->next || node->next->parent != node->parent || !entry_node_was_opened(node->next))
        return;
    struct node *later = node->previous;
    for (size_t i = 0; i < FILES_AHEAD && later && later->parent == node->parent;
         i++, later = later->previous) {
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
        struct node *const node = entry_node_listed(
            fs, ahead->lister->node, listing->names.data + listing->items[ahead->next++].name);
        if (node)
            ahead->nodes[(ahead->first_node + ahead->node_count++) % AHEAD_NODES_MAX] = node;
    }
}
