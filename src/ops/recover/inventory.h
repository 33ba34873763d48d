/*
 * The roll of a damaged store: the entries that a snapshot or the ledger knows of, each paired with
 * its salvaged version if there is one.
 */
#pragma once

#include "ops/recover/salvage.h"
#include "state/reader.h"

#define ITEM_NONE SIZE_MAX

struct known {
    struct entry *copy; /* the snapshot's, or null; borrowed */
    uint64_t listed;    /* its digest when last seen; 0 if the ledger does not list it */
    uint64_t queued;    /* its digest after the queue; 0 if that deletes it */
    bool is_queued;
    bool is_trashed;
    size_t order;  /* in the list */
    size_t item;   /* in the salvaged collection, or ITEM_NONE */
    bool was_seen; /* that item is a version that the snapshot or the ledger has too */
    char *natural;
    struct known *same_name; /* the next with the same natural name */
    char name[];
};

/* The other side of the pairing. */
struct pairing {
    struct known *known; /* null for an entry that only the damaged file has */
    char *natural;
    bool is_repeat; /* an earlier part of the file has the same entry, and this is no twin of it */
};

/* One collection: the snapshot's entries in their order, then the others as the ledger met them. */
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
