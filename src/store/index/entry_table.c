#include "store/index/entry_table.h"

#include "model/shared_name.h"

#include <assert.h>
#include <stdlib.h>

/* Null without memory. */
static struct slot *slot_new(struct entry_table *table, const char *name)
{
    struct slot *const slot = table->first_count < table->first_capacity
                                  ? &table->first_slots[table->first_count++]
                                  : malloc(sizeof *slot);
    if (slot)
        slot_init(slot, table, name);
    return slot;
}

static void slot_free(struct slot *slot)
{
    const struct entry_table *const table = slot->table;
    slot_release(slot);
    if ((uintptr_t)slot - (uintptr_t)table->first_slots >= table->first_count * sizeof *slot)
        free(slot);
}

bool entry_table_expect(struct entry_table *table, size_t count)
{
    assert(!table->first_slots);
    if (count == 0)
        return true;
    table->first_slots = calloc(count, sizeof *table->first_slots);
    table->first_capacity = table->first_slots ? count : 0;
    /* Readers wait while a large table grows, so it starts with room for some new names. */
    return table->first_slots && name_map_reserve(&table->by_name, count + count / 16) &&
           entry_table_reserve(table, count + 2);
}

void entry_table_free(struct entry_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->slots[i])
            slot_free(table->slots[i]);
    name_map_release(&table->by_name);
    slot_list_release(&table->unrecorded);
    free(table->slots);
    free(table->first_slots);
    free(table);
}

struct slot *entry_table_find(const struct entry_table *table, const char *name)
{
    return table ? name_map_get(&table->by_name, name) : NULL;
}

static void entry_table_append(struct entry_table *table, struct slot *slot)
{
    slot->position = (uint32_t)table->count;
    table->slots[table->count++] = slot;
}

bool entry_table_reserve(struct entry_table *table, size_t places)
{
    return ARRAY_RESERVE(table->slots, table->capacity, table->count + places);
}

static struct slot *slot_claim(struct entry_table *table, const char *name, bool is_shared)
{
    if (!entry_table_reserve(table, 2))
        return NULL;
    struct slot *slot = entry_table_find(table, name);
    if (slot || !name_map_reserve(&table->by_name, 1))
        return slot;
    CLEANUP(shared_name_drop) const char *copy = is_shared ? NULL : shared_name_new(name);
    slot = is_shared || copy ? slot_new(table, is_shared ? name : copy) : NULL;
    if (!slot)
        return NULL;
    name_map_put(&table->by_name, slot);
    entry_table_append(table, slot);
    return slot;
}

struct slot *entry_table_claim(struct entry_table *table, const char *name)
{
    return slot_claim(table, name, false);
}

struct slot *entry_table_claim_for(struct entry_table *table, const struct entry *entry)
{
    return slot_claim(table, entry_name(entry), true);
}

void entry_table_move_to_end(struct slot *slot)
{
    struct entry_table *const table = slot->table;
    slot->line = 0;
    if (slot->position + 1 == table->count)
        return;
    table->moves++;
    table->slots[slot->position] = NULL;
    entry_table_append(table, slot);
}

void entry_table_move_before(struct slot *slot, const struct slot *next)
{
    struct entry_table *const table = slot->table;
    const uint32_t position = next->position;
    if (slot->position < position)
        return;
    table->moves++;
    for (uint32_t i = slot->position; i > position; i--) {
        table->slots[i] = table->slots[i - 1];
        if (table->slots[i])
            table->slots[i]->position = i;
    }
    table->slots[position] = slot;
    slot->position = position;
}

void entry_table_swap(struct slot *a, struct slot *b)
{
    const uint32_t position = a->position, line = a->line;
    a->position = b->position;
    a->line = b->line;
    b->position = position;
    b->line = line;
    a->table->moves++;
    a->table->slots[a->position] = a;
    a->table->slots[b->position] = b;
}

bool entry_table_list(struct entry_table *table, const struct entry *entry,
                      struct listed_slot *listed)
{
    const size_t old_count = table->count;
    listed->slot = entry_table_claim_for(table, entry);
    listed->is_new = table->count > old_count;
    return listed->slot != NULL;
}

bool entry_table_arrange(struct entry_table *table, const struct collection *collection,
                         const struct listed_slot *listed)
{
    const size_t old_count = table->count;
    struct slot **const fresh = calloc(old_count + 1, sizeof(void *));
    if (!fresh)
        return false;
    CLEANUP(pointer_free) struct slot **others = table->slots;
    size_t appended_from = 0;
    for (size_t i = 0; i < collection->count; i++) {
        others[listed[i].slot->position] = NULL;
        if (!listed[i].is_new)
            appended_from = i + 1;
    }
    table->moves++;
    table->slots = fresh;
    table->capacity = old_count + 1;
    table->count = 0;

    size_t next = 0;
    for (size_t i = 0; i <= collection->count; i++) {
        const size_t up_to = i >= appended_from ? old_count
                             : listed[i].is_new ? 0
                                                : listed[i].slot->position;
        for (; next < up_to; next++) {
            if (others[next]) {
                others[next]->line = 0;
                entry_table_append(table, others[next]);
            }
        }
        if (i < collection->count) {
            listed[i].slot->line = collection->items[i].line;
            entry_table_append(table, listed[i].slot);
        }
    }
    return true;
}

void entry_table_remove(struct slot *slot)
{
    if (slot->table->unrecorded.count > 0) {
        slot_list_release(&slot->table->unrecorded);
        slot->table->has_listed_unrecorded = false;
    }
    slot->table->slots[slot->position] = NULL;
    name_map_remove(&slot->table->by_name, slot->name);
    slot_free(slot);
}

void entry_table_close_gaps(struct entry_table *table)
{
    const size_t old_count = table->count;
    size_t first = 0;
    while (first < old_count && table->slots[first])
        first++;
    if (first == old_count)
        return;
    table->moves++;
    table->count = first;
    for (size_t i = first; i < old_count; i++)
        if (table->slots[i])
            entry_table_append(table, table->slots[i]);
}
