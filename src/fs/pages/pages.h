/*
 * .markdown, and in it a directory of pages for each collection. A page's file works like a JSON
 * file (entry/file.h), through another codec and under another name.
 *
 * A collection's pages cost nothing until its directory is first looked up. From then on, every
 * change to an entry must be reported here.
 */
#pragma once

#include "fs/node.h"

/* Looks up .markdown itself. */
int pages_lookup(struct fs *fs, struct found *found);

/* The entry may have changed, come or gone. */
void pages_note_change(struct fs *fs, struct entry_key key, bool tells_watchers);
void pages_note_save(struct fs *fs, const struct saved *saved);
/* The entry has been removed through its page. */
void pages_note_removal(struct fs *fs, struct entry_key key, pid_t remover);
/* The store no longer has this collection. */
void pages_note_collection_gone(struct fs *fs, const char *name);

/* As collection_reopen. */
void pages_reopen(struct fs *fs, struct node *node);
/* Call between requests. */
void pages_tidy(struct fs *fs);
