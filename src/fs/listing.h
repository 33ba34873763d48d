/*
 * The names in a directory at one moment. A name's readdir offset is a hash of it, so a reader that
 * continues in a later listing neither skips nor repeats the names that are in both. That hash is
 * also the inode number, so programs that sort by inode, as grep -r does, keep the listing's order.
 */
#pragma once

#include "fs/views/view.h"

struct listed {
    uint64_t offset; /* set by listing_finish */
    ino_t inode;     /* 0 if it is the offset */
    size_t name;     /* where it starts in `names` */
    mode_t type;
    bool is_removed;
};

/* Start from {0}. */
struct listing {
    ino_t directory; /* set it before the first name is added */
    struct listed *items;
    size_t count;
    size_t capacity;
    struct buffer names;
    struct buffer changed; /* names that may have come or gone since, each ending in NUL */
    bool is_awaited;       /* its names are being sorted elsewhere, and changes are noted already */
};

/* The inode number of anything but a side file. */
ino_t inode_of_name(ino_t directory, struct text name);

void listing_add_inode(struct listing *listing, const char *name, mode_t type, ino_t inode);
/* Sorts by offset, and keeps only the first that was added of each name. False without memory. */
bool listing_finish(struct listing *listing);
/* The index of the first name after an offset. */
size_t listing_seek(const struct listing *listing, uint64_t offset);

/* These three are for a finished listing. */

/* Adds to `changed`. If that grows large, empties the listing, so that it is made anew. */
void listing_note_change(struct listing *listing, const char *name);
/* Failure shows in `names.failed`. */
void listing_put(struct listing *listing, const char *name, mode_t type, ino_t inode);
void listing_remove(struct listing *listing, const char *name);

void listing_release(struct listing *listing);
