/*
 * The index: the store as the mount shows it, which is the store file plus the queued changes.
 *
 * Changing it takes both its own lock and the queue's, so the holder of either may read it. Readers
 * take its own, which is not held across I/O once the store is open. Only a holder of the commit
 * lock frees slots or replaces `base`, so that holder may also read `base`, and keep pointers to
 * slots.
 */
#pragma once

#include "base/lock.h"
#include "store/index/entry_table.h"

struct live_index {
    struct lock lock;
    struct image *base;   /* what the store file holds */
    bool is_base_growing; /* lines are about to be added to `base` itself, so do not share it */
    struct image *spare;  /* the base before the last commit, for the next to reuse; or null */
    struct map tables;    /* by directory; a table lasts as long as the store */
    struct slot **dirty;  /* the slots that have a queued change */
    size_t dirty_count;
    size_t dirty_capacity;
    bool was_purged; /* since the store was opened */
    uint64_t serial; /* the last one given to a file; it rises with every change */
};

/* Frees everything, and leaves it empty. */
void index_clear(struct live_index *index);

/* Null if there is none. */
struct entry_table *index_table(const struct live_index *index, const char *directory);
struct slot *index_slot(const struct live_index *index, struct entry_key key);

/* for (struct slot_cursor at = {index}; index_next_slot(&at);) visits every slot. */
struct slot_cursor {
    const struct live_index *index;
    struct slot *slot;
    const struct entry_table *table;
    size_t tables_seen;
    size_t slots_seen;
};

bool index_next_slot(struct slot_cursor *cursor);

/* The live entries, in the base's envelope. A commit also wants those of deferred deletes. */
struct image *index_capture(const struct live_index *index, bool for_commit);

/*
 * What a commit wants, for a backend that does not store the order of its entries. After a few
 * changes it does not visit the slots. Needs the commit lock.
 */
struct image *index_capture_unordered(struct live_index *index);

/* The rest change the index. Those that return bool are false without memory. */

/* Gives each collection of `image` a table, arranged like it. */
bool index_arrange(struct live_index *index, const struct image *image);
/* Also says which tables are present. */
void index_set_base(struct live_index *index, struct image *base);
/* Likewise, for an image of the same versions in another form. No file changes. */
void index_restate_base(struct live_index *index, struct image *base);
/* After this, that many more calls of index_mark_dirty cannot fail. */
bool index_reserve_dirty(struct live_index *index, size_t more);
void index_mark_dirty(struct live_index *index, struct slot *slot, uint64_t sequence);
/* The slots whose changes are all up to `through` are no longer dirty. */
void index_mark_clean(struct live_index *index, uint64_t through);
void index_mark_slot_clean(struct live_index *index, struct slot *slot);
/* Frees the slots that are no longer needed. */
void index_tidy(struct live_index *index);
