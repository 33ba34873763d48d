#include "store/open/load_index.h"

#include "state/file_meta.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"

struct file index_plain_file(struct store *store, struct entry *entry)
{
    return (struct file){.entry = entry_ref(entry),
                         .serial = ++store->index.serial,
                         .attributes = store_default_attributes(store, TIME_NEVER)};
}

/* Interleaves a collection's names with those that it lacks, in the order that they had. */
struct ordering {
    struct entry_table *table;
    const struct collection *collection;
    struct map present; /* the collection's names; one that a queued rename gave up maps to this */
    size_t next;        /* in the collection */
    size_t position;
};

static void ordering_release(struct ordering *ordering)
{
    map_release(&ordering->present);
}

static bool ordering_index(struct state_db *db, struct ordering *ordering)
{
    if (!collection_index(ordering->collection, &ordering->present))
        return false;
    CLEANUP(rows_close)
    struct rows rows = journal_select_renamed(db, ordering->table->directory.string);
    for (struct journal_record record; journal_next(&rows, &record);) {
        const struct entry *const entry = map_get(&ordering->present, text_of(record.key.name));
        if (entry && !map_put(&ordering->present, text_of(entry_name(entry)), ordering))
            return false;
    }
    return true;
}

static bool ordering_fill_to(struct ordering *ordering, size_t position)
{
    while (ordering->next < ordering->collection->count && ordering->position < position) {
        const struct entry *const entry = ordering->collection->items[ordering->next++].entry;
        const char *const name = entry_name(entry);
        if (!entry_table_claim_for(ordering->table, entry))
            return false;
        /* After a rename the new name has that position, and the old one a later one. */
        ordering->position += map_get(&ordering->present, text_of(name)) != ordering;
    }
    return true;
}

static bool ordering_run(struct state_db *db, struct ordering *ordering)
{
    CLEANUP(rows_close) struct rows rows = positions_select(db, ordering->table->directory.string);
    const char *name = NULL;
    size_t position = 0;
    for (bool is_first = true; positions_next(&rows, &name, &position); is_first = false) {
        if (is_first && !ordering_index(db, ordering))
            return false;
        if (map_get(&ordering->present, text_of(name)))
            continue;
        if (!ordering_fill_to(ordering, position) || !entry_table_claim(ordering->table, name))
            return false;
        ordering->position++;
    }
    return ordering_fill_to(ordering, SIZE_MAX);
}

static bool table_load(struct store *store, const struct collection *collection)
{
    struct entry_table *const table = index_add_table(&store->index, collection);
    CLEANUP(ordering_release) struct ordering ordering = {.table = table, .collection = collection};
    if (!table || !entry_table_expect(table, collection->count) ||
        !ordering_run(store->queue.db, &ordering))
        return false;
    for (size_t i = 0; i < collection->count; i++) {
        struct slot *const slot = entry_table_find(table, entry_name(collection->items[i].entry));
        slot->stored = collection->items[i].entry;
        slot->line = collection->items[i].line;
        struct file file = index_plain_file(store, slot->stored);
        slot_swap_file(slot, &file, SLOT_VACANT);
    }
    table->is_present = true;
    return true;
}

void index_load_slots(struct store *store)
{
    const struct image *const base = store->index.base;
    bool fits = true;
    for (size_t c = 0; fits && c < base->count; c++)
        fits = table_load(store, &base->collections[c]);
    if (!fits)
        state_db_fail_no_memory(store->queue.db);
}

/* False without memory. */
static bool file_load(struct store *store, const struct file_meta *meta)
{
    struct entry_table *const table = index_table(&store->index, meta->key.directory);
    const bool needs_slot = table && meta->digest == 0;
    struct slot *const slot = needs_slot ? entry_table_claim(table, meta->key.name)
                                         : entry_table_find(table, meta->key.name);
    if (needs_slot && !slot)
        return false;
    struct entry *const entry = slot ? slot->file.entry : NULL;
    const bool same_bytes = entry_bytes_hash(entry) == meta->bytes_hash;
    if (entry && same_bytes)
        entry_set_digest(entry, meta->digest);
    const bool fits = slot && entry_digest(entry) == meta->digest;
    if (!fits)
        (void)recorder_add_unwatched(store, meta->key, meta->digest, entry);
    if (!fits && meta->is_unmerged)
        record_dropped_unmerged(store, meta->key, meta->verbatim);
    if (!fits && !entry) {
        file_meta_delete(store->queue.db, meta->key);
        return true;
    }
    struct file *const file = &slot->file;
    if (!entry)
        *file = index_plain_file(store, NULL);
    file->attributes = meta->attributes;
    slot->has_meta = fits && same_bytes;
    if (!fits) {
        /* Tools that compare whole seconds must see the change too. */
        const bool same_second =
            store->info.modified / SECOND == file->attributes.modified / SECOND;
        file->attributes.modified = store->info.modified + (same_second ? SECOND : 0);
        file->attributes.changed = file->attributes.modified;
        return true;
    }
    file->is_unmerged = meta->is_unmerged;
    file->verbatim = meta->verbatim.data ? blob_new(meta->verbatim) : NULL;
    return file->verbatim || !meta->verbatim.data;
}

void index_load_files(struct store *store)
{
    const struct attributes usual = store_default_attributes(store, 0);
    struct rows rows = file_meta_select(store->queue.db);
    for (struct file_meta meta; file_meta_next(&rows, &usual, &meta);)
        if (!file_load(store, &meta))
            state_db_fail_no_memory(store->queue.db);
    rows_close(&rows);

    /* Names that depend on their neighbours, and changed entries, cannot wait for the backfill. */
    for (struct slot_cursor at = {.index = &store->index}; index_next_slot(&at);) {
        struct slot *const slot = at.slot;
        if (slot->has_meta || slot->state != SLOT_LIVE)
            continue;
        if (slot->file.attributes.modified == TIME_NEVER &&
            !recorder_add_unwatched(store, slot_key(slot), 0, slot->file.entry) &&
            !entry_is_aliased(slot->file.entry))
            continue;
        CLEANUP(file_release) struct file file = slot_file(slot, store->info.modified);
        record_file(store, slot, &file);
        slot->file.attributes = file.attributes;
        slot->has_meta = true;
    }
}

void index_load_trash(struct store *store)
{
    struct state_db *const db = store->queue.db;
    CLEANUP(rows_close) struct rows rows = versions_select_latest(db);
    for (struct version version; versions_next(&rows, &version);) {
        const struct entry_key key = version.key;
        struct entry_table *const table = index_table(&store->index, key.directory);
        struct slot *const slot = table ? entry_table_claim(table, key.name) : NULL;
        struct entry *const entry = slot ? slot->file.entry : NULL;
        if (table && !slot)
            state_db_fail_no_memory(db);
        if (version.state == VERSION_TRASH && entry) {
            versions_untrash(db, key, entry, NO_CONFLICT);
        } else if (version.state == VERSION_CURRENT && state_db_is_writable(db) &&
                   entry_digest(entry) != version.digest) {
            CLEANUP(entry_drop) struct entry *saved = versions_load(db, key, VERSION_CURRENT);
            if (saved)
                versions_retire(db, key, saved, entry ? VERSION_HISTORY : VERSION_TRASH,
                                NO_CONFLICT);
        }
        if (slot && !entry)
            slot_set_trashed(slot, true);
    }
}
