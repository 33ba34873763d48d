/* Saving a side file as an entry. */
#pragma once

#include "fs/node.h"

/* Saves a side file's content and attributes. `renamed` is as for save_manager_replace_renamed. */
int side_file_save(struct fs *fs, struct caller *caller, struct node *node,
                   const struct codec *codec, struct entry_key key, struct entry *renamed);
