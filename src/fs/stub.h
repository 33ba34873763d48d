/*
 * Stubs: what the mount keeps of the files that the kernel knows only from a listing.
 *
 * Most files that are listed are never opened. So a listing gives the kernel the id of a stub,
 * which holds one version of an entry in a sixth of the memory of a node. A stub sleeps until a
 * request is about its file. Then it wakes: it gets a node, to which it only leads from then on.
 *
 * A sleeping stub has one reference, since a lookup would wake it. A name has a current node or a
 * current stub, never both.
 */
#pragma once

#include "fs/mount_state.h"
#include "model/name_map.h"

struct stub;

/* The stubs of one directory. Start from {0}. */
struct stubs {
    struct name_map by_name; /* the current ones, which are all asleep */
    struct stub_block *newest;
};

/* Sizes an empty directory's table at once. Grown step by step, it could end up twice as large. */
void stubs_expect(struct node *directory, size_t count);
void stubs_release(struct stubs *stubs);

/*
 * Makes the name's current stub, which has a reference. Null for a file that needs more than a stub
 * holds, such as verbatim text, and without memory.
 */
struct stub *stub_new(struct fs *fs, struct node *directory, const char *name,
                      const struct file *file);
/* For one that is asleep, or whose node has been freed. */
void stub_free(struct fs *fs, struct stub *stub);

fuse_ino_t stub_id(const struct stub *stub);
/* Null if the id is a node's own. */
struct stub *stub_of_id(fuse_ino_t id);
/* The current stub for a name, or null. `directory` may be any, or null. */
struct stub *stub_find(const struct node *directory, const char *name);
struct node *stub_directory(const struct stub *stub);
/* Null while it is asleep. */
struct node *stub_node(const struct stub *stub);

/* A directory's stubs are in the order in which they were listed. Null at either end. */
struct stub *stub_before(const struct stub *stub);
struct stub *stub_after(const struct stub *stub);
/* `directory` may be any node. */
struct stub *stub_last(const struct node *directory);

/* ---- For a stub that is asleep ---- */

const char *stub_name(const struct stub *stub);
/* The entry is borrowed from the stub. */
struct file stub_file(const struct fs *fs, const struct stub *stub);
/* Swaps its entry for another form of the same version. */
void stub_restate(struct stub *stub, struct entry *twin);
/* Its node will be one whose name leads to a later version. */
void stub_expire(struct stub *stub);
/* It is no longer the current one for its name. */
void stub_detach(struct stub *stub);
/*
 * Hands its reference, and its place in the directory, to a new node of the same file. False
 * without memory.
 */
bool stub_wake(struct stub *stub, struct node *node);
