/* Looking up, listing, making and removing names in any directory. */
#pragma once

#include "fs/node.h"

extern const struct node_class CLASS_COLLECTION;

int directory_lookup(struct request *request, struct node *directory, const char *name,
                     struct found *found);
int directory_list(struct fs *fs, struct node *directory, struct listing *listing);
int root_open(struct fs *fs);
/* Whether a regular file of this name is an entry. */
bool directory_holds_entry(const struct node *directory, const char *name);
bool directory_holds_collection(const struct fs *fs, const struct node *directory,
                                const char *name);
/* Only for a name that directory_holds_entry accepts. Valid as long as the arguments are. */
struct entry_key directory_entry_key(const struct node *directory, const char *name);
void directory_touch(const struct node *directory);
int collection_remove(struct request *request, const char *name);
void collection_restore(struct fs *fs, const char *name);

/* Makes anything but a hard link. `target` is a symbolic link's. */
int name_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target);
/* The same for what is not an entry. Returns a regular file's fd. */
int name_make_side(struct request *request, struct node *directory, const char *name, mode_t mode,
                   const char *target);
int name_unlink(struct request *request, struct node *directory, const char *name);
int name_rmdir(struct request *request, struct node *directory, const char *name);
