/*
 * An entry's file, in any directory that has a codec, and how the kernel comes to cache it without
 * ever showing a torn or stale one.
 *
 * 1. Each version of an entry is a node of its own that never changes, so its pages may be cached
 *    for ever. All versions have one inode number.
 * 2. A writer gets a private draft node, since O_TRUNC would zero a shared one. To that end its
 *    open is answered with ESTALE. The kernel then looks the name up again, and this thread alone
 *    is given the draft node. In a run of overwrites it is given that at its first lookup.
 * 3. That second lookup has dropped the cached name. While a writer is retrying or has the file
 *    open, the name is given out uncached. So when a save returns, nothing cached is stale. A
 *    listing gives out names too: see readdir.h.
 * 4. Should a name still lead to an old version, opening it is answered with ESTALE, once.
 * 5. A lock holder must read the present text, so its descriptor is the exception to 1: the node is
 *    refreshed to the new version. To spare other readers, those of an entry that programs lock get
 *    private nodes too. If some share the node all the same, each handle keeps its own version, and
 *    the kernel's pages are dropped before every read.
 * 6. An entry has a JSON file and a page. A save of one must show in the other when it returns, but
 *    the kernel can only be told to drop a name later. So the other node's attributes are expired
 *    at once, and if nobody has it open, it moves on to the new version when they are asked for.
 */
#pragma once

#include "fs/node.h"

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found);
/*
 * For a listing: makes the name's stub or node, and returns its id with a reference. 0 if it has
 * one already, or is better left to a lookup. It does no slow work.
 */
fuse_ino_t entry_listed(struct fs *fs, struct node *directory, const char *name);
/* The attributes of what that has made, as they were then or when last asked. */
void entry_describe_listed(struct fs *fs, fuse_ino_t id, struct stat *status, double *timeout);
/* The stub's node, which it gets now if it is asleep. Null without memory. */
struct node *entry_wake(struct fs *fs, struct stub *stub);

/* These two take any node. */
bool entry_node_was_opened(const struct node *node);
/*
 * Puts a small file's text in the kernel's cache, which spares the reader a request. False if it is
 * no file for that, or this has been tried already.
 */
bool entry_node_push(struct fs *fs, struct node *node);

/* Makes the node for a new file. The file comes into being when that node is opened. */
int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node);
struct attribute_change attribute_change_of(const struct setattr_args *args);
/* What the locks on an entry are kept under, whichever node they were taken through. */
ino_t entry_lock_id(const struct fs *fs, struct entry_key key);
/* An entry has been renamed. Its open files follow it, and so do the locks on them. */
void entry_nodes_move(struct fs *fs, struct entry_key from, struct node *directory,
                      const char *name);
/* The store's listener for unloaded entries. `context` is the fs, whose lock it takes. */
void entry_nodes_unload(void *context);
/* A process has been given this version to read. */
void entry_note_read(struct fs *fs, pid_t process, const struct codec *codec, struct entry_key key,
                     const struct file *file);
