/*
 * Some programs rename their temporary file onto an entry while it is still open, and go on
 * writing. That is an open rename: those writes must reach the entry, wherever it is renamed to
 * next, but no other file that comes to have its name.
 */
#pragma once

#include "fs/node.h"

/* If the file is open, makes later writes through its descriptors go to the entry too. */
int open_rename_begin(struct fs *fs, struct node *node, const struct codec *codec,
                      struct entry_key key);
/* These three are about all the files that were renamed onto one entry. */
bool open_renames_have_writer(const struct fs *fs, struct entry_key key);
/* The entry has been renamed. `entry` is what it was before, or null. */
void open_renames_move(struct fs *fs, struct entry_key from, struct entry_key to,
                       struct entry *entry);
/* The entry has been removed or replaced. What is written from now on goes to .rejected. */
void open_renames_unlink(struct request *request, struct entry_key key);

/* These are only for a node that has an `open_rename`. */
void open_rename_note_write(struct node *node);
int open_rename_set(struct fs *fs, const struct node *node, const struct setattr_args *args);
int open_rename_save(struct fs *fs, struct caller *caller, struct node *node);
/* As `refresh` in struct node_class. */
int open_rename_refresh(struct fs *fs, struct node *node, pid_t holder);
/* At the last close. Saves what is unsaved. */
void open_rename_end(struct fs *fs, struct node *node);
