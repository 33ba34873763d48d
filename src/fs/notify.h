/* Telling the kernel, and through it file watchers, of changes that it did not see. */
#pragma once

#include "fs/node.h"

/* The store's listener. `context` is the fs. Call it without the lock, which it takes. */
void notify_store_changed(void *context, struct entry_key key);
/* An entry changed, but not through its own name. Also the save manager's listener. */
void notify_entry_changed(void *context, struct entry_key key);

/* These three are for a change through one of an entry's files, and tell of it in the other. */
void notify_entry_saved(void *context, const struct saved *saved);
void notify_entry_removed(struct request *request, const struct codec *codec, struct entry_key key,
                          bool expects_replacement);
void notify_attributes_changed(struct fs *fs, const struct codec *codec, struct entry_key key);

/* As notify_name_changed for an entry's file, but a stat shows the change at once. */
void notify_file_changed(struct fs *fs, struct node *directory, const char *name);
/* A directory of entries has other names now. The next listing has them. */
void notify_listing_changed(struct fs *fs, struct node *directory);
/* Makes the kernel look this name up again. It returns before the kernel has been told. */
void notify_name_changed(struct fs *fs, struct node *directory, const char *name);

/*
 * A reply that is sent only once the kernel has dropped the pages and attributes of some nodes.
 * Start from null. Call fresh_reply_reserve, which is false without memory, before each addition.
 */
struct fresh_reply;
bool fresh_reply_reserve(struct fresh_reply **reply);
void fresh_reply_add(const struct fs *fs, struct fresh_reply *reply, const struct node *node);
/* Takes `reply`, which may be null. */
void fresh_reply_send(struct fs *fs, struct fresh_reply *reply, fuse_req_t fuse, int result);
