/*
 * Saving a side file as an entry. Some programs rename their temporary file onto the entry while
 * it is still open, and go on writing. That is an open rename: those writes must reach the entry.
 */
#pragma once

#include "fs/node.h"

/* Saves a side file's content and attributes as an entry. */
int side_file_save(struct fs *fs, struct caller *caller, struct node *node,
                   const struct codec *codec, struct entry_key key);
/* If the file is open, makes later writes through its descriptors go to the entry too. */
int open_rename_begin(struct node *node, const struct codec *codec, struct entry_key key);
