/*
 * The inventory of a damaged store: every entry that the reference snapshot or state.db knows of,
 * each paired with its salvaged version if there is one.
 *
 * Salvaged entries have no file names yet. So they are paired by digest first, and then by "natural
 * name", the name that their content would give them.
 */
#pragma once

#include "ops/recover/salvage.h"
#include "state/reader.h"

#define ITEM_NONE SIZE_MAX

/* An entry that the snapshot or state.db knows of. */
struct known {
    struct entry *copy; /* the snapshot's, or null; borrowed */
    uint64_t listed;    /* its digest as state.db last saw it; 0 if it is not listed there */
    uint64_t queued;    /* its digest once the queued changes are applied; 0 if they delete it */
    bool is_queued;
    bool is_trashed;
    size_t order;  /* its index in `knowns` */
    size_t item;   /* its index in the salvaged collection, or ITEM_NONE */
    bool was_seen; /* the snapshot or state.db knows the salvaged version, by its digest */
    char *natural;
    struct known *same_name; /* the next with the same natural name */
    char name[];
};

/* A salvaged entry, and the known entry that it is a version of. */
struct pairing {
    struct known *known; /* null for an entry that only the damaged file has */
    char *natural;
    bool is_repeat; /* this is a second copy of an entry that comes earlier in the file */
};

/* One collection: the snapshot's entries in their order, then the others in state.db's order. */
struct known_list {
    struct known **knowns;
    size_t count;
    size_t capacity;
    struct pairing *pairings; /* one for each salvaged item */
    size_t pairing_count;
    struct map by_name;
    struct map by_digest;
};

/* Start from {0}. */
struct inventory {
    struct known_list *lists; /* one for each salvaged collection */
    size_t count;
    struct map by_directory;
    bool failed;
};

/* `snapshot`, whose entries have names, may be null. False without memory. */
bool inventory_build(struct inventory *inventory, const struct salvage *salvage,
                     const struct image *snapshot, struct state_reader *reader);
void inventory_release(struct inventory *inventory);
