/* The root directory, and through it the collections' directories. */
#pragma once

#include "fs/directory.h"

/* Makes fs->root. */
int root_open(struct fs *fs);
/* Shows a collection again, if rmdir has hidden it. */
void collection_restore(struct fs *fs, const char *name);
/* If the node is a collection's, opens its real directory, below a root that has changed. */
void collection_reopen(struct fs *fs, struct node *node);
