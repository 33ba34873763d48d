/*
 * Names in any directory. A name is an entry's, or one that the directory's class provides, or else
 * a side file's.
 */
#pragma once

#include "fs/node.h"

/* Whether a regular file of this name is, or would be, an entry. */
bool directory_holds_entry(const struct fs *fs, const struct node *directory, const char *name);
/* Only for a name that directory_holds_entry accepts. Valid until the request ends. */
struct entry_key entry_key_at(const struct node *directory, const char *name);
/* False for a name that leads to an entry only for a while, and so may not be cached. */
bool directory_lists(const struct node *directory, const char *name);
bool directory_holds_collection(const struct fs *fs, const struct node *directory,
                                const char *name);
/* Sets its modification time to now. */
void directory_touch(const struct node *directory);

int directory_lookup(struct request *request, struct node *directory, const char *name,
                     struct found *found);
/* Replaces what `listing` had. */
int directory_list(struct fs *fs, struct node *directory, struct listing *listing);
/* Call when a name may have come or gone, so that the listings being read can follow. */
void directory_note_change(struct fs *fs, const struct node *directory, const char *name);
/* Brings a listing up to date with the changes that were noted since it was made. */
int directory_update_listing(struct fs *fs, struct node *directory, struct listing *listing);
/* Makes anything but a hard link. `target` is a symbolic link's. */
int directory_make(struct request *request, struct node *directory, const char *name, mode_t mode,
                   const char *target);
/* The same for what is not an entry. For a regular file it returns an open descriptor. */
int directory_make_side(struct request *request, struct node *directory, const char *name,
                        mode_t mode, const char *target);
/* Only for a name that directory_holds_entry accepts. See save_manager_remove. */
int directory_remove_entry(struct request *request, struct node *directory, const char *name,
                           bool expects_replacement);
/* `flags` are those of unlinkat. */
int directory_remove(struct request *request, struct node *directory, const char *name, int flags);

/* Whether the kernel may keep its listing. */
bool directory_caches_listing(const struct fs *fs, const struct node *directory);
