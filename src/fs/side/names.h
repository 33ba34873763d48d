/*
 * The names of side files. A side file is anything in the mount that is not an entry, a collection
 * or part of a view: an editor's swap file, or .git. Each is a real file in STORE.entryfs/files.
 */
#pragma once

#include "fs/side/node.h"

/*
 * The side files of dot directories are kept under this name. A view has the same name, which hides
 * the real directory from the root.
 */
#define SIDE_SCRATCH ".by"

/* The O_PATH descriptor of the real directory that keeps a directory's side files. Do not close. */
int side_directory(struct fs *fs, struct node *directory, bool creates);
int side_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found);
int side_name_stat(struct fs *fs, struct node *directory, const char *name, struct stat *status);
int side_list(struct fs *fs, struct node *directory, struct listing *listing);
/* Makes anything but a hard link. `target` is a symbolic link's. Returns a regular file's fd. */
int side_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target);
int side_link(struct fs *fs, struct node *node, struct node *directory, const char *name);
/* `flags` are those of unlinkat. */
int side_remove(struct fs *fs, struct node *directory, const char *name, int flags);
/* Null if there is no such side file, or it has no node. */
struct node *side_node_at(struct fs *fs, struct node *directory, const char *name);
/* Call before a name is removed or replaced, so that its node can still reach the file. */
int side_expect_removal(struct fs *fs, struct node *directory, const char *name);
/*
 * A directory may have been a side directory before the store gained a collection of its name.
 * Renames the files in it that now have entries' names, and so would be hidden.
 */
void side_move_shadowed(struct fs *fs, const struct node *collection);
/* For a directory of a view: removes the real directory of its side files, if that is empty. */
void side_scratch_release(struct fs *fs, struct node *node);
