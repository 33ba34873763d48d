/* The nodes of entries' files, in any directory that has a codec. */
#pragma once

#include "fs/node.h"

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found);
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
