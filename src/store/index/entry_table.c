#include "store/index/entry_table.h"

#include <stdlib.h>

void entry_table_free(struct entry_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->slots[i])
            slot_free(table->slots[i]);
    map_release(&table->by_name);
    free(table->slots);
    free(table);
}

struct slot *entry_table_find(const struct entry_table *table, const char *name)
{
    return table ? map_get(&table->by_name, text_of(name)) : NULL;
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

struct slot *entry_table_claim(struct entry_table *table, const char *name)
{
    if (!entry_table_reserve(table, 2) || !map_reserve(&table->by_name, 1))
        return NULL;
    struct slot *slot = entry_table_find(table, name);
    if (slot)
        return slot;
    slot = slot_new(table, name);
    if (!slot)
        return NULL;
    map_put(&table->by_name, text_of(slot->name), slot);
    entry_table_append(table, slot);
    return slot;
}

void entry_table_move_to_end(struct slot *slot)
{
    struct entry_table *const table = slot->table;
    slot->line = 0;
    if (slot->position + 1 == table->count)
        return;
    table->slots[slot->position] = NULL;
    entry_table_append(table, slot);
}

void entry_table_move_before(struct slot *slot, const struct slot *next)
{
    struct entry_table *const table = slot->table;
    const uint32_t position = next->position;
    if (slot->position < position)
        return;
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
    a->table->slots[a->position] = a;
    a->table->slots[b->position] = b;
}

bool entry_table_arrange(struct entry_table *table, const struct collection *collection)
{
    const size_t old_count = table->count;
    CLEANUP(pointer_free) struct slot **listed = calloc(collection->count + 1, sizeof(void *));
    if (!listed || (old_count == 0 && !map_reserve(&table->by_name, collection->count)))
        return false;
    size_t appended_from = 0;
    for (size_t i = 0; i < collection->count; i++) {
        listed[i] = entry_table_claim(table, entry_name(collection->items[i].entry));
        if (!listed[i])
            return false;
        if (listed[i]->position < old_count)
            appended_from = i + 1;
    }
    struct slot **const fresh = calloc(table->count + 1, sizeof(void *));
    if (!fresh)
        return false;
    CLEANUP(pointer_free) struct slot **others = table->slots;
    for (size_t i = 0; i < collection->count; i++)
        others[listed[i]->position] = NULL;
    table->slots = fresh;
    table->capacity = table->count + 1;
    table->count = table->backfilled = 0;

    size_t next = 0;
    for (size_t i = 0; i <= collection->count; i++) {
        const size_t up_to = i >= appended_from                ? old_count
                             : listed[i]->position < old_count ? listed[i]->position
                                                               : 0;
        for (; next < up_to; next++) {
            if (others[next]) {
                others[next]->line = 0;
                entry_table_append(table, others[next]);
            }
        }
        if (i < collection->count) {
            listed[i]->line = collection->items[i].line;
            entry_table_append(table, listed[i]);
        }
    }
    return true;
}

void entry_table_tidy(struct entry_table *table)
{
    const size_t old_count = table->count;
    table->count = table->backfilled = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct slot *const slot = table->slots[i];
        if (!slot)
            continue;
        if (slot_is_needed(slot)) {
            entry_table_append(table, slot);
        } else {
            map_remove(&table->by_name, text_of(slot->name));
            slot_free(slot);
        }
    }
}
