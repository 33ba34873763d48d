/* The nodes of entries' files, in any directory that has a codec. */
#pragma once

#include "fs/node.h"

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found);
/*
 * For a listing: makes the name's node, with a reference. Null if it has one already, or is better
 * left to a lookup. It does no slow work.
 */
struct node *entry_node_listed(struct fs *fs, struct node *directory, const char *name);
/* Its attributes as they were when the node was made or last asked. */
void entry_node_describe(struct fs *fs, struct node *node, struct stat *status, double *timeout);

/* These three take any node. */
bool entry_node_was_opened(const struct node *node);
bool entry_node_can_push(const struct node *node);
/* If it can, puts a small file's text in the kernel's cache, which spares the reader a request. */
void entry_node_push(struct fs *fs, struct node *node);

/* Makes the node for a new file. The file comes into being when that node is opened. */
int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node);
struct attribute_change attribute_change_of(const struct setattr_args *args);
/* What the locks on an entry are kept under, whichever node they were taken through. */
ino_t entry_lock_id(const struct fs *fs, struct entry_key key);
/* An entry has been renamed. Its open files follow it, and so do the locks on them. */
void entry_nodes_move(struct fs *fs, struct entry_key from, struct node *directory,
                      const char *name);
/* The store's listener for unloaded entries. `context` is the fs, whose lock it takes. */
void entry_nodes_unload(void *context);
/* A process has been given this version to read. */
void entry_note_read(struct fs *fs, pid_t process, const struct codec *codec, struct entry_key key,
                     const struct file *file);
