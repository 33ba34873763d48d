/*
 * The entries whose history has grown since it was last packed and pruned. The list is in memory
 * only, so that it costs a save no page. After a crash, a look at every entry takes its place.
 */
#pragma once

#include "base/map.h"
#include "model/name.h"

struct pending_entry {
    struct entry_key key;
    int64_t first; /* the lowest id among its new history */
    bool is_saved; /* some of that was saved through entryfs */
    char names[];
};

/* Start from {0}. */
struct pending {
    struct map entries;
    bool includes_all; /* any entry may need a look, listed or not */
};

/* Past a fixed length, or without memory, it sets `includes_all` instead. */
void pending_add(struct pending *pending, struct entry_key key, int64_t first, bool is_saved);
bool pending_is_empty(const struct pending *pending);
void pending_release(struct pending *pending);
