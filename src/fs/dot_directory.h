/*
 * The directories that entryfs adds to the root: the views, and .markdown.
 *
 * A release may bring a new one whose name a side file has already. The side file then keeps the
 * name, and the directory is left out until a mount finds the name free.
 */
#pragma once

#include "fs/node.h"

/* Call once the root is open. */
void dot_directories_choose(struct fs *fs);
bool dot_directory_is_shown(const struct fs *fs, const char *name);
/* What is in the one that fs_hidden_name names, as Markdown. */
const char *dot_directory_summary(size_t index);
/* Adds those that -o show_hidden asks for. */
void dot_directories_list(const struct fs *fs, struct listing *listing);
/* -ENOENT for a name in the root that is not that of one which is shown. */
int dot_directory_lookup(struct fs *fs, const char *name, struct found *found);
