/* The root directory, and through it the collections' directories. */
#pragma once

#include "fs/directory.h"

/* Makes fs->root. */
int root_open(struct fs *fs);
/* Shows a collection again, if rmdir has hidden it. */
void collection_restore(struct fs *fs, const char *name);
/* If the node is a collection's, opens its real directory, below a root that has changed. */
void collection_reopen(struct fs *fs, struct node *node);

/* For any directory whose side files, mode, owner and times a real directory keeps. */

/* An O_PATH descriptor, or -1. Makes it if it is missing, and leaves the parent's times alone. */
int backing_open(struct fs *fs, int parent, const char *name);
int backed_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout);
