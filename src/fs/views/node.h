/* The nodes of the views. A view itself needs only view.h. */
#pragma once

#include "fs/node.h"

struct view_state {
    struct view_context context;
    int64_t used; /* when it was last asked something */
};

extern const struct node_class CLASS_VIEW;

/* `directory` is the root, or a directory of a view. */
int view_node_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found);
int view_node_list(struct fs *fs, struct node *directory, struct listing *listing);
/* Whether a view has this name in the root. */
bool view_name_is_reserved(const char *name);
const struct view *view_of(const struct node *node);
/* -ENOENT unless the name is a link of the view's, or was one when it was last followed. */
int view_node_follow(struct fs *fs, struct node *directory, const char *name,
                     struct view_target *target);
int view_node_adopt(struct fs *fs, struct node *file);
/* -EROFS if the name is not a regular file's. */
int view_node_read(struct fs *fs, struct node *directory, const char *name, struct buffer *out);
/* Only for a view that has `remove`. */
int view_node_remove(struct fs *fs, struct node *directory, const char *name);
/* Frees the caches that were last used before `limit`. Returns whether any is left. */
bool views_release_caches(struct fs *fs, int64_t limit);
