/* The live form of a collection: a slot for each name, in the store's order. */
#pragma once

#include "model/image.h"
#include "store/index/slot.h"

struct entry_table {
    struct name directory;
    bool is_present; /* the store file has this collection */
    struct identity identity;
    struct json_layout layout;
    struct map by_name;
    struct slot **slots; /* with nulls where one has moved away */
    size_t count;
    size_t capacity;
    size_t backfilled; /* how far store/backfill.h has come; moving slots starts it again */
};

void entry_table_free(struct entry_table *table);
/* `table` may be null. */
struct slot *entry_table_find(const struct entry_table *table, const char *name);
/* Finds the slot, or adds a vacant one at the end. Null without memory. */
struct slot *entry_table_claim(struct entry_table *table, const char *name);
/* Cannot fail right after entry_table_claim or entry_table_reserve. */
void entry_table_move_to_end(struct slot *slot);
/* Makes room for that many moves to the end, with no claim between them. False without memory. */
bool entry_table_reserve(struct entry_table *table, size_t places);
/* Moves a slot forward, to just before `next`. Does nothing if it is before that already. */
void entry_table_move_before(struct slot *slot, const struct slot *next);
/* Exchanges the positions of two slots of one table. */
void entry_table_swap(struct slot *a, struct slot *b);
/*
 * Gives every entry of `collection` a slot, in that order. Other slots keep their positions among
 * their neighbours, and come before what was appended. False without memory.
 */
bool entry_table_arrange(struct entry_table *table, const struct collection *collection);
/* Frees the slots that are no longer needed, and closes the gaps. */
void entry_table_tidy(struct entry_table *table);
