/* The nodes of the views. A view itself needs only view.h. */
#pragma once

#include "fs/node.h"

/* `directory` is the root, or a directory of a view. */
int view_node_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found);

const struct view *view_of(const struct node *node);

/* Only for a regular file that has just been looked up. */
int view_node_read(struct fs *fs, struct node *directory, const char *name, struct buffer *out);
/* Only for a view that has `moved_out`. */
int view_node_moved_out(struct fs *fs, struct node *directory, const char *name);
/* Frees the caches that were last used before `limit`, as slow work. Sets `has_caches`. */
void views_release_caches(struct fs *fs, int64_t limit);
