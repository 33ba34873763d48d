/*
 * The bases that imports are merged against (state/imported.h).
 *
 * An import records only a digest of what it brought, since the entry itself is that text. The text
 * is copied when the entry is first edited. Where no import has recorded anything, as in an export
 * that was mounted as it came, the base is guessed from the history.
 */
#pragma once

#include "store/index/slot.h"
#include "store/store.h"

/* What an entry was when it came in. */
struct import_base {
    uint64_t digest;     /* the entry's own unless it was edited since; 0 if that is all we know */
    struct entry *entry; /* null if its text is gone; may be an outline (json/outline.h) */
    bool is_guess;
};

/* What an import did to one entry. It owns its references. */
struct arrival {
    struct entry *result;      /* in the new store; it has a name once that is committed */
    struct entry *base;        /* for the next import; null if this one left the entry alone */
    struct import_base former; /* the one that this import started from */
    uint64_t replaced;         /* the entry's digest before, if it has changed */
    bool is_merged;            /* with edits, or with facts that it had */
    struct entry *loser;       /* what came in, if part of it lost a conflict */
    struct entry *loser_base;  /* the same with ours in those parts; null if it lost whole */
    struct buffer disputed;    /* the paths of those parts, each ending in NUL */
};

/* One collection's, by index. Start from {0}. */
struct arrivals {
    struct name directory;
    struct arrival *items;
    size_t count;
    size_t capacity;
};

void import_base_release(struct import_base *base);
void arrival_release(struct arrival *arrival);
void arrivals_release(struct arrivals *arrivals);

/* `present` is the entry with that key, loaded. */
int store_find_import_base(struct store *store, struct entry_key key, struct entry *present,
                           struct import_base *base, struct error *error);
/* Records bases and conflicts, of `count` collections, once the import is committed. */
int store_record_arrivals(struct store *store, const struct arrivals *arrivals, size_t count,
                          struct error *error);

/* For the files of store/, inside the transaction and before the slot's versions change. */

enum replacer {
    REPLACER_SAVE,
    REPLACER_OUTSIDE,
    REPLACER_REWRITE,
    REPLACER_ERASING, /* a rewrite that keeps no versions */
};

/* The slot's entry, or the one in its trash, gives way to `next`, which may be null. */
void import_bases_follow(struct store *store, const struct slot *slot, struct entry *next,
                         enum replacer replacer);
/* Leaves only outlines, and only for the entries that are there. */
void import_bases_vacuum(struct store *store);
