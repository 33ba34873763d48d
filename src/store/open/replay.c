/* Opening: fitting what the ledger remembers to the store file as it is now. */
#include "store/internal.h"

#include "base/clock.h"
#include "base/io.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/rewrite.h"
#include "store/versions.h"
#include "json/strict.h"

#include <fcntl.h>
#include <stdlib.h>
#include <syslog.h>

/* The last commit that was about to rename, if any. */
struct intent {
    bool exists;
    uint64_t through;
    unsigned temporary;
    uint64_t new_inode;
    struct fingerprint old;
};

static void replay_no_memory(struct store *store)
{
    struct error error = {0};
    error_no_memory(&error);
    state_db_fail(store->ledger, &error);
}

static struct intent intent_load(struct store *store)
{
    CLEANUP(rows_close)
    struct rows rows = state_db_query(
        store->ledger,
        "SELECT through, temporary, new_inode, old_inode, old_size, old_modified FROM intent",
        NULL);
    if (!rows_next(&rows))
        return (struct intent){0};
    return (struct intent){true,
                           rows_hash(&rows, 0),
                           rows_number(&rows, 1) != 0,
                           rows_hash(&rows, 2),
                           {rows_hash(&rows, 3), rows_hash(&rows, 4), rows_number(&rows, 5)}};
}

static bool intent_happened(struct store *store, const struct intent *intent)
{
    struct stat status;
    if (!intent->exists || fingerprint_equal(store->fingerprint, intent->old))
        return false;
    const char *const path = store->temporary_paths[intent->temporary];
    const int result = io_stat(path, &status);
    struct error error = {0};
    if (result < 0 && result != -ENOENT && error_system(&error, result, "read it", path) < 0)
        state_db_fail(store->ledger, &error);
    return result < 0 || status.st_ino != intent->new_inode;
}

/* Puts a collection's names, and those that the file lacks, back in the order that they had. */
struct lineup {
    struct entry_table *table;
    const struct collection *collection;
    struct map present; /* the file's names; one that a queued rename gave up maps to the lineup */
    size_t next;        /* in the collection */
    size_t position;
};

static void lineup_release(struct lineup *lineup)
{
    map_release(&lineup->present);
}

static bool lineup_index(struct store *store, struct lineup *lineup)
{
    const struct collection *const collection = lineup->collection;
    if (!collection_index(collection, &lineup->present))
        return false;
    CLEANUP(rows_close)
    struct rows rows =
        state_db_query(store->ledger,
                       "SELECT name FROM queue WHERE collection = ?1 AND digest = 0 EXCEPT"
                       " SELECT name FROM versions WHERE collection = ?1 AND state != 'history'",
                       PARAMETERS(parameter_string(collection->directory.string)));
    while (rows_next(&rows)) {
        const struct entry *const entry = map_get(&lineup->present, text_of(rows_string(&rows, 0)));
        if (entry && !map_put(&lineup->present, text_of(entry_name(entry)), lineup))
            return false;
    }
    return true;
}

static bool lineup_fill_to(struct lineup *lineup, size_t position)
{
    while (lineup->next < lineup->collection->count && lineup->position < position) {
        const char *const name = entry_name(lineup->collection->items[lineup->next++].entry);
        if (!entry_table_claim(lineup->table, name))
            return false;
        /* The new name has that position, and the old one a later one. */
        lineup->position += map_get(&lineup->present, text_of(name)) != lineup;
    }
    return true;
}

static bool lineup_run(struct store *store, struct lineup *lineup)
{
    CLEANUP(rows_close)
    struct rows rows = state_db_query(
        store->ledger,
        "SELECT name, position FROM positions WHERE collection = ? ORDER BY position",
        PARAMETERS(parameter_string(lineup->table->directory.string)));
    for (bool is_first = true; rows_next(&rows); is_first = false) {
        if (is_first && !lineup_index(store, lineup))
            return false;
        const char *const name = rows_string(&rows, 0);
        if (map_get(&lineup->present, text_of(name)))
            continue;
        if (!lineup_fill_to(lineup, (size_t)rows_number(&rows, 1)) ||
            !entry_table_claim(lineup->table, name))
            return false;
        lineup->position++;
    }
    return lineup_fill_to(lineup, SIZE_MAX);
}

static bool shelf_restore(struct store *store, struct entry_table *table,
                          const struct collection *collection)
{
    CLEANUP(lineup_release) struct lineup lineup = {.table = table, .collection = collection};
    if (!lineup_run(store, &lineup))
        return false;
    for (size_t i = 0; i < collection->count; i++) {
        struct slot *const slot = entry_table_find(table, entry_name(collection->items[i].entry));
        slot->stored = collection->items[i].entry;
        slot->line = collection->items[i].line;
        slot->file = store_plain_file(store, slot->stored);
    }
    table->is_present = true;
    return true;
}

static void shelves_restore(struct store *store)
{
    CLEANUP(image_drop) struct image *frame = image_copy_empty(store->base);
    bool fits = frame && store_arrange(store, frame);
    for (size_t c = 0; fits && c < store->base->count; c++) {
        const struct collection *const collection = &store->base->collections[c];
        struct entry_table *const table =
            map_get(&store->tables, text_of(collection->directory.string));
        fits = map_reserve(&table->by_name, collection->count) &&
               shelf_restore(store, table, collection);
    }
    if (!fits)
        replay_no_memory(store);
}

/* One name's queued changes, read as a chain of digests. */
struct chain {
    struct name directory;
    struct name name;
    uint64_t stored;
    uint64_t last;
    bool passes_stored; /* a change that no commit has made starts from the file's version */
    int32_t additions;
};

/* The text of a queued save, if the ledger still has it whole. */
static struct entry *queued_entry(struct store *store, const struct slot *slot, uint64_t digest)
{
    CLEANUP(entry_drop) struct entry *entry = versions_load(store, slot_key(slot), "current");
    struct error error = {0};
    if (!entry || json_check(entry_text(entry), &error) < 0 || entry_digest(entry) != digest) {
        error_describe(&error, ERROR_STATE_DAMAGED,
                       "it is damaged (a queued save does not match its digest)");
        state_db_fail(store->ledger, &error);
        return NULL;
    }
    const struct name natural = identity_name(&slot->table->identity, entry_text(entry));
    entry_set_gap(entry, entry_gap(slot->stored));
    if (!entry_set_name(entry, slot->name, natural.string))
        replay_no_memory(store);
    return TAKE(entry);
}

static void chain_replay(struct store *store, const struct chain *chain)
{
    const struct entry_key key = {chain->directory.string, chain->name.string};
    if (chain->last == chain->stored)
        return;
    struct entry_table *const table = map_get(&store->tables, text_of(key.directory));
    struct slot *const slot = table ? entry_table_claim(table, key.name) : NULL;
    if ((table && !slot) ||
        !ARRAY_RESERVE(store->dirty, store->dirty_capacity, store->dirty_count + 1)) {
        replay_no_memory(store);
        return;
    }
    if (!slot || !chain->passes_stored) {
        state_db_run(store->ledger,
                     "UPDATE versions SET conflict = 1 WHERE collection = ? AND name = ?"
                     " AND state != 'history'",
                     PARAMETERS(KEY_PARAMETERS(key)));
        store_log(store, LOG_WARNING,
                  "%s/%s: conflict; the store changed under a queued save, which is in .history "
                  "or .trash",
                  key.directory, key.name);
        return;
    }
    CLEANUP(entry_drop)
    struct entry *entry = chain->last ? queued_entry(store, slot, chain->last) : NULL;
    file_release(&slot->file);
    if (entry)
        slot->file = store_plain_file(store, entry);
    slot->additions = chain->additions;
    queue_mark(store, slot, store->sequence);
}

static void chains_replay(struct store *store, uint64_t committed)
{
    /* Each name's changes together, and the names in the order in which they were first queued. */
    CLEANUP(rows_close)
    struct rows rows =
        state_db_query(store->ledger,
                       "SELECT collection, name, sequence, base_digest, digest, additions,"
                       " min(sequence) OVER (PARTITION BY collection, name) AS first FROM queue"
                       " ORDER BY first, sequence",
                       NULL);
    struct chain chain = {0};
    while (rows_next(&rows)) {
        if (rows_number(&rows, 2) == rows_number(&rows, 6)) {
            chain_replay(store, &chain);
            const struct entry_key key = {rows_string(&rows, 0), rows_string(&rows, 1)};
            const struct slot *const slot = store_slot(store, key);
            chain = (struct chain){name_copy(key.directory),
                                   name_copy(key.name),
                                   slot ? entry_digest(slot->stored) : 0,
                                   0,
                                   false,
                                   0};
        }
        chain.last = rows_hash(&rows, 4);
        if (rows_hash(&rows, 2) > committed) {
            chain.passes_stored |= rows_hash(&rows, 3) == chain.stored;
            chain.additions += (int32_t)rows_number(&rows, 5);
        }
    }
    chain_replay(store, &chain);
}

static void queue_replay(struct store *store, const struct intent *intent)
{
    store->sequence =
        (uint64_t)state_db_number(store->ledger, "SELECT max(sequence) FROM queue", NULL);
    if (store->sequence == 0) {
        store->sequence = intent->through;
        return;
    }
    if (store->sequence < intent->through)
        store->sequence = intent->through;
    const uint64_t committed = intent_happened(store, intent) ? intent->through : 0;
    chains_replay(store, committed);
    state_db_run(store->ledger, "DELETE FROM queue WHERE 1", NULL);
    for (size_t i = 0; i < store->dirty_count; i++) {
        struct slot *const slot = store->dirty[i];
        queue_mark(store, slot,
                   queue_insert(store, slot, slot->stored, slot->file.entry, slot->additions));
    }
}

/* What the owner replaced, removed or brought back while nobody was watching. */
static void versions_reconcile(struct store *store)
{
    CLEANUP(rows_close)
    struct rows rows =
        state_db_query(store->ledger,
                       "SELECT collection, name, state = 'trash', digest FROM versions"
                       " WHERE state != 'history' ORDER BY +id",
                       NULL);
    while (rows_next(&rows)) {
        const struct entry_key key = {rows_string(&rows, 0), rows_string(&rows, 1)};
        struct entry_table *const table = map_get(&store->tables, text_of(key.directory));
        struct slot *const slot = table ? entry_table_claim(table, key.name) : NULL;
        struct entry *const entry = slot ? slot->file.entry : NULL;
        if (rows_number(&rows, 2)) {
            if (entry)
                versions_return(store, key, entry, false);
        } else if (entry_digest(entry) != rows_hash(&rows, 3)) {
            CLEANUP(entry_drop) struct entry *saved = versions_load(store, key, "current");
            if (saved)
                versions_retire(store, key, saved, !entry, false);
        }
        if (slot)
            slot->is_trashed = !entry;
    }
}

static int stray_entry_merge(struct store *store, struct entry_key key, struct entry *entry,
                             struct error *error)
{
    const struct slot *const slot = store_slot(store, key);
    if ((slot && entry_digest(slot->file.entry) == entry_digest(entry)) ||
        versions_include(store, key, entry_digest(entry)))
        return 0;
    const bool is_known = slot && (slot->file.serial || slot->is_trashed || slot->stored);
    if (!is_known && store_describe(store, key.directory, NULL, NULL)) {
        const int64_t now = clock_now();
        const struct store_info *const info = &store->info;
        const struct save save = {
            .key = key,
            .value = entry_text(entry),
            .attributes = {info->mode & 0666, info->user, info->group, now, now}};
        return store_save(store, &save, &(uint64_t){0}, error);
    }
    state_db_begin(store->ledger, STATE_DB_DURABLE);
    versions_retire(store, key, entry, false, true);
    return state_db_end(store->ledger, error);
}

/*
 * The owner's version slipped in, and we crashed before merging it. What it was made from is no
 * longer known, so only its additions are applied; its other versions become conflicts.
 */
static int stray_merge(struct store *store, const char *path, struct error *error)
{
    CLEANUP(image_drop) struct image *stray = NULL;
    int result = store_load_like(store, path, &stray, error);
    if (result < 0)
        return result == -EIO || result == -ENOMEM ? result : 0;
    for (size_t c = 0; c < stray->count; c++) {
        const struct collection *const collection = &stray->collections[c];
        for (size_t i = 0; i < collection->count && result == 0; i++) {
            struct entry *const entry = collection->items[i].entry;
            result = stray_entry_merge(
                store, (struct entry_key){collection->directory.string, entry_name(entry)}, entry,
                error);
        }
    }
    return result;
}

static int leftover_read(struct store *store, const struct intent *intent, bool ledger_is_new,
                         struct error *error)
{
    const char *const path = store->temporary_paths[store->temporary];
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    struct stat status;
    const int result = fd < 0 ? fd : io_fstat(fd, &status);
    if (result < 0)
        return result == -ENOENT ? 0 : error_system(error, result, "read it", path);
    const bool is_stray = intent->exists && intent->temporary == store->temporary &&
                          status.st_ino != intent->new_inode &&
                          !fingerprint_equal(fingerprint_of(&status), intent->old);
    if (is_stray && stray_merge(store, path, error) < 0)
        return error->code;
    return is_stray || ledger_is_new ? snapshots_keep_stray(store, fd, error) : 0;
}

static int leftovers_clear(struct store *store, const struct intent *intent, bool ledger_is_new,
                           struct error *error)
{
    int result = 0;
    for (store->temporary = 0; store->temporary < 2 && result == 0; store->temporary++)
        result = leftover_read(store, intent, ledger_is_new, error);
    store->has_intent = intent->exists;
    for (store->temporary = 0; store->temporary < 2 && result == 0; store->temporary++)
        result = temporary_clear(store, error);
    store->temporary = 0;
    snapshots_clear_temporary(store);
    owner_lock_clear(store->info.path, store->info.given_path);
    return result;
}

int store_replay(struct store *store, bool ledger_is_new, struct error *error)
{
    state_db_begin(store->ledger, STATE_DB_READ);
    const bool has_queue = state_db_number(store->ledger, "SELECT 1 FROM queue", NULL) != 0;
    state_db_begin(store->ledger, has_queue ? STATE_DB_DURABLE : STATE_DB_LAZY);
    const struct intent intent = intent_load(store);
    shelves_restore(store);
    queue_replay(store, &intent);
    records_restore(store);
    versions_reconcile(store);
    if (state_db_end(store->ledger, error) < 0)
        return error->code;
    if (store->dirty_count > 0 && store->info.is_writable)
        store_log(store, LOG_NOTICE, "replaying %zu queued changes", store->dirty_count);
    return store->info.is_writable ? leftovers_clear(store, &intent, ledger_is_new, error) : 0;
}
