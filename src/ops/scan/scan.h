/* Finding the likely secrets in a store, and in what entryfs keeps of its past. */
#pragma once

#include "ops/scan/detector.h"
#include "store/store.h"

struct leak {
    const struct secret_shape *shape;
    struct buffer plain;
    struct buffer places; /* paths in the mount, each with its NUL. They may hold secrets. */
    size_t place_count;
    size_t last_place; /* the number of the latest, among all that were scanned */
};

/* Start from {0}. */
struct leaks {
    struct leak **items; /* each secret once, in the order of finding */
    size_t count;
    size_t capacity;
    struct map by_plain;
    struct buffer unread; /* the places that could not be scanned, each with its NUL */
};

enum scan_scope {
    SCAN_ENTRIES,
    SCAN_COPIES, /* also trash, history, refused text, snapshots, attachments and companions */
};

void leaks_release(struct leaks *leaks);
/* Holds one entry's text at a time, or a part of it, unless the backend has them all in memory. */
int scan_store(struct store *store, enum scan_scope scope, struct leaks *leaks,
               struct error *error);

/* Adds as much of a secret as is safe to show. */
void leak_add_masked(struct buffer *out, const struct leak *leak);
/* Adds a text, such as a place, with every one of the secrets masked. */
void leaks_add_masked(struct buffer *out, const struct leaks *leaks, struct text text);
