#include "store/index/entry_table.h"

#include "base/time.h"

#include <stdlib.h>

static void slot_free(struct slot *slot)
{
    slot_forget(slot, TIME_NEVER);
    file_release(&slot->file);
    entry_drop(&slot->lingering);
    entry_drop(&slot->missed_base);
    entry_drop(&slot->missed);
    free(slot);
}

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
    slot->index = (uint32_t)table->count;
    table->slots[table->count++] = slot;
}

struct slot *entry_table_claim(struct entry_table *table, const char *name)
{
    if (!ARRAY_RESERVE(table->slots, table->capacity, table->count + 2) ||
        !map_reserve(&table->by_name, 1))
        return NULL;
    struct slot *slot = entry_table_find(table, name);
    if (slot)
        return slot;
    const size_t size = strlen(name);
    slot = calloc(1, sizeof *slot + size + 1);
    if (!slot)
        return NULL;
    slot->table = table;
    memcpy(slot->name, name, size + 1);
    map_put(&table->by_name, text_of(slot->name), slot);
    entry_table_append(table, slot);
    return slot;
}

void entry_table_move_to_end(struct slot *slot)
{
    struct entry_table *const table = slot->table;
    slot->line = 0;
    if (slot->index + 1 == table->count)
        return;
    table->slots[slot->index] = NULL;
    entry_table_append(table, slot);
}

void entry_table_swap(struct slot *a, struct slot *b)
{
    const uint32_t index = a->index, line = a->line;
    a->index = b->index;
    a->line = b->line;
    b->index = index;
    b->line = line;
    a->table->slots[a->index] = a;
    a->table->slots[b->index] = b;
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
        if (listed[i]->index < old_count)
            appended_from = i + 1;
    }
    struct slot **const fresh = calloc(table->count + 1, sizeof(void *));
    if (!fresh)
        return false;
    CLEANUP(pointer_free) struct slot **others = table->slots;
    for (size_t i = 0; i < collection->count; i++)
        others[listed[i]->index] = NULL;
    table->slots = fresh;
    table->capacity = table->count + 1;
    table->count = table->counted = 0;

    size_t next = 0;
    for (size_t i = 0; i <= collection->count; i++) {
        const size_t up_to = i >= appended_from             ? old_count
                             : listed[i]->index < old_count ? listed[i]->index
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
    table->count = table->counted = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct slot *const slot = table->slots[i];
        if (!slot)
            continue;
        if (slot->file.serial || slot->is_trashed || slot->stored || slot->sequence ||
            slot->recent) {
            entry_table_append(table, slot);
        } else {
            map_remove(&table->by_name, text_of(slot->name));
            slot_free(slot);
        }
    }
}

struct entry_key slot_key(const struct slot *slot)
{
    return (struct entry_key){slot->table->directory.string, slot->name};
}

void slot_forget(struct slot *slot, int64_t limit)
{
    struct recent **link = &slot->recent;
    while (*link && (*link)->replaced >= limit)
        link = &(*link)->older;
    for (struct recent *old = TAKE(*link); old;) {
        struct recent *const older = old->older;
        free(old);
        old = older;
    }
}

static void recent_add(struct slot *slot, uint64_t digest, const char *natural, int64_t now)
{
    /* Without memory, a save that the owner writes away goes to the history like any other. */
    const size_t size = strlen(natural) + 1;
    struct recent *const recent = malloc(sizeof *recent + size);
    if (recent) {
        *recent = (struct recent){slot->recent, digest, now};
        memcpy(recent->natural, natural, size);
        slot->recent = recent;
    }
}

void slot_remember(struct slot *slot, int64_t now, int64_t limit)
{
    slot_forget(slot, limit);
    const struct name natural =
        slot->stored && entry_is_aliased(slot->stored)
            ? identity_name(&slot->table->identity, entry_text(slot->stored))
            : name_copy("");
    recent_add(slot, entry_digest(slot->stored), natural.string, now);
    const uint64_t rebuilt =
        entry_type_rebuilt_digest(slot->table->identity.type, entry_text(slot->stored));
    if (rebuilt != 0)
        recent_add(slot, rebuilt, natural.string, now);
}

bool slot_recalls(const struct slot *slot, uint64_t digest, int64_t limit)
{
    for (const struct recent *at = slot->recent; at && at->replaced >= limit; at = at->older)
        if (at->digest == digest)
            return true;
    return false;
}
