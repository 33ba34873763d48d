#include "fs/serve/ahead.h"

#include "fs/entry_file.h"

#include <sys/param.h>

enum {
    NAMES_AHEAD = 512, /* more than a batch */
    NAMES_PER_STEP = 2,
    FILES_AHEAD = 3,
};

void ahead_note_batch(struct fs *fs, struct handle *handle, size_t next)
{
    struct ahead *const ahead = &fs->ahead;
    const bool is_further = ahead->lister == handle && ahead->next <= next + NAMES_AHEAD;
    ahead->next = is_further ? MAX(ahead->next, next) : next;
    ahead->end = next + NAMES_AHEAD;
    ahead->lister = handle;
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
        fs->ahead.lister = NULL;
}

static bool has_names(const struct ahead *ahead)
{
    return ahead->lister && ahead->next < MIN(ahead->end, ahead->lister->listing.count);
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
        entry_measure(fs, ahead->lister->node,
                      listing->names.data + listing->items[ahead->next++].name);
    }
}
