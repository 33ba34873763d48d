/* What the files of this folder share. file.h has the rules. */
#pragma once

#include "fs/directory.h"
#include "fs/entry/file.h"

extern const struct node_class CLASS_VERSION, CLASS_DRAFT;

static inline struct entry_key node_key(const struct node *node)
{
    return entry_key_at(node->parent, node->name);
}

static inline const struct codec *node_codec(const struct node *node)
{
    return node->parent->class->codec;
}

/* ---- node.c ---- */

struct node *entry_node_new(struct fs *fs, const struct node_class *class, struct node *directory,
                            const char *name);
void node_set_file(struct node *node, const struct file *file);
/* `size` is as the codec gives it. */
void node_set_size(struct node *node, size_t size);
/* Makes a node that is not being written read as another version. */
void node_show(struct node *node, const struct file *file);
/* What the node's name leads to now. */
bool node_find_file(struct fs *fs, const struct node *node, struct file *file);
/* Reloads the attributes. False if the node is no longer the entry's current version. */
bool version_reload(struct fs *fs, struct node *node);
/* In `(flock 9; ...) 9<X`, flock(1) takes the lock, but the shell keeps the descriptor. */
void holder_note_read(struct fs *fs, const struct handle *handle, pid_t holder,
                      const struct file *file);
/* Slow work, during which the key's names may be freed. Returns the size; `out` may be null. */
size_t file_render_slowly(struct fs *fs, const struct codec *codec, struct entry_key key,
                          const struct file *file, struct buffer *out);
/* Its attributes as they were when the node was made or last asked. */
void entry_node_describe(struct fs *fs, struct node *node, struct stat *status, double *timeout);
int entry_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout);
int entry_render(struct fs *fs, struct node *node, struct buffer *out);
void entry_release(struct fs *fs, struct node *node);

/* ---- lookup.c ---- */

bool name_is_uncached(struct fs *fs, const struct node *directory, const char *name);
void late_save_await(struct fs *fs, const struct node *directory, const char *name);

/* ---- draft.c ---- */

int entry_set(struct request *request, struct node *node, const struct setattr_args *args);
int version_truncate(struct request *request, struct node *node, size_t size);
/*
 * For a writer that got no private node. An open through /proc/self/fd brings no lookup, and is
 * refused if anyone else has the node open. A thread of another pid namespace can never get a
 * private node, so it is let in all the same.
 */
int version_take_over(struct request *request, struct handle *handle, struct fuse_file_info *info);
