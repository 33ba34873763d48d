/*
 * The index: the store as the mount shows it, which is the store file plus the queued changes.
 *
 * Changing it takes both its own lock and the queue's, so the holder of either may read it. Readers
 * take its own, which is not held across I/O once the store is open. Only a holder of the commit
 * lock frees slots or replaces `base`, so that holder may also read `base`, and keep pointers to
 * slots.
 */
#pragma once

#include "base/lock/lock.h"
#include "store/index/entry_table.h"

struct live_index {
    struct lock lock;
    struct image *base;   /* what the store file holds */
    bool is_base_growing; /* lines are about to be added to `base` itself, so do not share it */
    struct image *spare;  /* the base before the last commit, for the next to reuse; or null */
    /* The images that slots borrow from besides, while a merge is under way or has failed. */
    struct image **merging;
    size_t merging_count;
    size_t merging_capacity;
    struct map tables;   /* by directory; a table lasts as long as the store */
    struct slot **dirty; /* the slots that have a queued change */
    size_t dirty_count;
    size_t dirty_capacity;
    struct slot_activity **reserved; /* for the next slots that are marked dirty */
    size_t reserved_count;
    size_t reserved_capacity;
    bool was_purged; /* since the store was opened */
    uint64_t epoch;  /* rises with each new base, and whenever slots become clean */
    uint64_t serial; /* the last one given to a file; it rises with every change */
};

/* Frees everything, and leaves it empty. */
void index_clear(struct live_index *index);

/* Whether some slots are ahead of the base. Any one of the three locks is enough to ask. */
bool index_is_half_merged(const struct live_index *index);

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

/* The rest change the index. Those that return bool are false without memory. */

/* The table for a collection, new if need be, with its identity and layout. Null without memory. */
struct entry_table *index_add_table(struct live_index *index, const struct collection *collection);
/* Slots are about to borrow their stored entries from `image`, before it becomes the base. */
bool index_begin_merge(struct live_index *index, struct image *image);
/* Every slot has its stored entry from the base again. */
void index_end_merge(struct live_index *index);
/* Also says which tables are present. */
void index_set_base(struct live_index *index, struct image *base);
/* Likewise, for a copy of the base with some entries in another form. No file changes. */
void index_restate_base(struct live_index *index, struct image *base);
/* After this, that many more calls of index_mark_dirty cannot fail. */
bool index_reserve_dirty(struct live_index *index, size_t more);
void index_mark_dirty(struct live_index *index, struct slot *slot, uint64_t sequence);
/* The slots whose changes are all up to `through` are no longer dirty. */
void index_mark_clean(struct live_index *index, uint64_t through);
void index_mark_slot_clean(struct live_index *index, struct slot *slot);
/* For after entry_table_remove and entry_table_move_to_end. */
void index_close_gaps(struct live_index *index);
/* Frees the slots that are no longer needed, and closes the gaps. */
void index_tidy(struct live_index *index);
