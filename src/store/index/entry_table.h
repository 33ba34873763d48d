/* The live form of a collection: a slot for each name, in the store's order. */
#pragma once

#include "model/image.h"
#include "model/name_map.h"
#include "store/index/slot.h"

struct entry_table {
    struct name directory;
    bool is_present; /* the store file has this collection */
    struct identity identity;
    struct json_layout layout;
    struct name_map by_name;
    struct slot **slots; /* with nulls where one has moved away */
    size_t count;
    size_t capacity;
    /* The first slots share one allocation, which lasts as long as the table. */
    struct slot *first_slots;
    size_t first_count;
    size_t first_capacity;
    uint64_t moves;        /* rises whenever slots change their positions */
    bool has_former_names; /* a slot has had a replaced version with a natural name */
    /* For store/backfill.h, under the commit lock. Freeing a slot empties it again. */
    struct slot_list unrecorded;
    size_t unrecorded_done;
    bool has_listed_unrecorded;
};

void entry_table_free(struct entry_table *table);
/* For a new table: makes room for just that many slots. False without memory. */
bool entry_table_expect(struct entry_table *table, size_t count);
/* `table` may be null. */
struct slot *entry_table_find(const struct entry_table *table, const char *name);
/* Finds the slot, or adds a vacant one at the end. Null without memory. */
struct slot *entry_table_claim(struct entry_table *table, const char *name);
/* The same for an entry's name, which a new slot then shares. */
struct slot *entry_table_claim_for(struct entry_table *table, const struct entry *entry);
/* Cannot fail right after entry_table_claim or entry_table_reserve. */
void entry_table_move_to_end(struct slot *slot);
/* Makes room for that many moves to the end, with no claim between them. False without memory. */
bool entry_table_reserve(struct entry_table *table, size_t places);
/* Moves a slot forward, to just before `next`. Does nothing if it is before that already. */
void entry_table_move_before(struct slot *slot, const struct slot *next);
/* Exchanges the positions of two slots of one table. */
void entry_table_swap(struct slot *a, struct slot *b);

/* The slot of one entry of a collection. */
struct listed_slot {
    struct slot *slot;
    bool is_new; /* the table did not have it */
};

/* Claims the slot. False without memory. */
bool entry_table_list(struct entry_table *table, const struct entry *entry,
                      struct listed_slot *listed);
/*
 * Puts the slots of the entries of `collection` in that order. Other slots keep their positions
 * among their neighbours, and come before what was appended. False without memory.
 */
bool entry_table_arrange(struct entry_table *table, const struct collection *collection,
                         const struct listed_slot *listed);
/* Frees a slot, which leaves a gap. */
void entry_table_remove(struct slot *slot);
void entry_table_close_gaps(struct entry_table *table);
