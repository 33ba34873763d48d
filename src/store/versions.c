#include "store/versions.h"

#include "base/clock.h"
#include "store/internal.h"

static void row_insert(struct store *store, struct entry_key key, const char *state,
                       struct text text, uint64_t digest, size_t shown_size)
{
    state_db_run(store->ledger,
                 "INSERT INTO versions (collection, name, state, time, digest, view_size)"
                 " VALUES (?, ?, ?, ?, ?, ?)",
                 PARAMETERS(KEY_PARAMETERS(key), parameter_string(state),
                            parameter_number(clock_now()), parameter_hash(digest),
                            parameter_hash(shown_size)));
    state_db_run(store->ledger, "INSERT INTO texts (version, text) VALUES (last_insert_rowid(), ?)",
                 PARAMETERS(parameter_bytes(text)));
}

static void version_insert(struct store *store, struct entry_key key, struct entry *entry,
                           const char *state)
{
    row_insert(store, key, state, entry_text(entry), entry_digest(entry), entry_view_size(entry));
}

static int64_t version_find(struct store *store, struct entry_key key, const char *state,
                            uint64_t digest)
{
    return state_db_number(
        store->ledger,
        "SELECT id FROM versions WHERE collection = ? AND name = ?"
        " AND state = ? AND ?4 IN (0, digest)",
        PARAMETERS(KEY_PARAMETERS(key), parameter_string(state), parameter_hash(digest)));
}

static void version_move(struct store *store, struct entry_key key, int64_t id, bool to_trash,
                         bool is_conflict)
{
    state_db_run(
        store->ledger,
        "UPDATE versions SET state = ?4, time = ?5, conflict = max(conflict, ?6), ordinal ="
        " (SELECT coalesce(max(ordinal), 0) + 1 FROM versions WHERE collection = ?1"
        "  AND name = ?2 AND time / 1000000000 = ?5 / 1000000000) WHERE id = ?3",
        PARAMETERS(KEY_PARAMETERS(key), parameter_number(id),
                   parameter_string(to_trash ? "trash" : "history"), parameter_number(clock_now()),
                   parameter_number(is_conflict)));
    state_db_run(store->ledger,
                 "DELETE FROM versions WHERE id IN (SELECT id FROM versions WHERE collection = ?"
                 " AND name = ? AND state = 'history' AND NOT conflict"
                 " ORDER BY id DESC LIMIT -1 OFFSET ?)",
                 PARAMETERS(KEY_PARAMETERS(key), parameter_number(HISTORY_KEPT)));
}

void versions_add_current(struct store *store, struct entry_key key, struct entry *entry)
{
    if (!version_find(store, key, "current", entry_digest(entry)))
        version_insert(store, key, entry, "current");
}

void versions_drop_current(struct store *store, struct entry_key key)
{
    state_db_run(store->ledger,
                 "DELETE FROM versions WHERE collection = ? AND name = ? AND state = 'current'",
                 PARAMETERS(KEY_PARAMETERS(key)));
}

void versions_retire(struct store *store, struct entry_key key, struct entry *entry, bool to_trash,
                     bool is_conflict)
{
    if (!store->info.is_writable)
        return;
    int64_t id = version_find(store, key, "current", entry_digest(entry));
    if (id == 0) {
        version_insert(store, key, entry, "history");
        id = state_db_last_row(store->ledger);
    }
    version_move(store, key, id, to_trash, is_conflict);
}

void versions_retire_held(struct store *store, struct entry_key key, struct text text)
{
    row_insert(store, key, "history", text, DIGEST_OF_UNMERGED, text.size);
    version_move(store, key, state_db_last_row(store->ledger), false, false);
}

void versions_return(struct store *store, struct entry_key key, struct entry *entry,
                     bool is_conflict)
{
    state_db_run(store->ledger,
                 "DELETE FROM versions WHERE collection = ? AND name = ? AND state = 'trash'"
                 " AND digest = ? AND NOT conflict",
                 PARAMETERS(KEY_PARAMETERS(key), parameter_hash(entry_digest(entry))));
    const int64_t id = version_find(store, key, "trash", 0);
    if (id != 0)
        version_move(store, key, id, false, is_conflict);
}

static struct rows text_query(struct store *store, int64_t id)
{
    return state_db_query(
        store->ledger, "SELECT text, digest FROM versions JOIN texts ON version = id WHERE id = ?",
        PARAMETERS(parameter_number(id)));
}

struct entry *versions_load(struct store *store, struct entry_key key, const char *state)
{
    CLEANUP(rows_close) struct rows rows = text_query(store, version_find(store, key, state, 0));
    if (!rows_next(&rows))
        return NULL;
    struct entry *const entry = entry_new(rows_bytes(&rows, 0));
    struct error error = {0};
    if (!entry && error_no_memory(&error) < 0)
        state_db_fail(store->ledger, &error);
    return entry;
}

static void version_count(void *context, const struct version *version)
{
    (void)version;
    (*(uint64_t *)context)++;
}

int store_count_versions(struct store *store, enum version_set set, uint64_t *count,
                         struct error *error)
{
    *count = 0;
    return store_visit_versions(store, set, (struct entry_key){0}, version_count, count, error);
}

int store_read_version(struct store *store, int64_t id, struct buffer *out, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_READ);
    struct rows rows = text_query(store, id);
    const bool exists = rows_next(&rows);
    if (exists && rows_hash(&rows, 1) == DIGEST_OF_UNMERGED)
        buffer_add(out, rows_bytes(&rows, 0));
    else if (exists)
        view_render(out, rows_bytes(&rows, 0));
    rows_close(&rows);
    if (state_db_end(store->ledger, error) < 0)
        return error->code;
    return exists ? 0 : error_set(error, -ENOENT, "that version is gone; list the versions again");
}

#define VERSION_COLUMNS                                                                            \
    "SELECT id, collection, name, time, ordinal, digest, view_size, conflict, state = 'trash' "    \
    "FROM versions WHERE"                                                                          \
    " CASE ?3 WHEN 'conflict' THEN conflict AND state != 'current' ELSE state = ?3 END"

int store_visit_versions(struct store *store, enum version_set set, struct entry_key key,
                         version_visitor *visit, void *context, struct error *error)
{
    static const char *const sets[] = {"trash", "history", "conflict"};
    static const char one[] =
        VERSION_COLUMNS " AND collection = ?1 AND name = ?2 ORDER BY time, id";
    static const char many[] = VERSION_COLUMNS " AND collection = coalesce(?1, collection)"
                                               " AND name = coalesce(?2, name) ORDER BY time, id";
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_READ);
    struct rows rows = state_db_query(store->ledger, key.directory && key.name ? one : many,
                                      PARAMETERS(KEY_PARAMETERS(key), parameter_string(sets[set])));
    while (rows_next(&rows))
        visit(context, &(struct version){.id = rows_number(&rows, 0),
                                         .key = {rows_string(&rows, 1), rows_string(&rows, 2)},
                                         .time = rows_number(&rows, 3),
                                         .ordinal = (unsigned)rows_number(&rows, 4),
                                         .digest = rows_hash(&rows, 5),
                                         .view_size = (size_t)rows_number(&rows, 6),
                                         .is_conflict = rows_number(&rows, 7) != 0,
                                         .is_in_trash = rows_number(&rows, 8) != 0});
    rows_close(&rows);
    return state_db_end(store->ledger, error);
}

bool versions_include(struct store *store, struct entry_key key, uint64_t digest)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    struct error error = {0};
    state_db_begin(store->ledger, STATE_DB_READ);
    const int64_t found = state_db_number(
        store->ledger, "SELECT 1 FROM versions WHERE collection = ? AND name = ? AND digest = ?",
        PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
    return state_db_end(store->ledger, &error) == 0 && found;
}

int store_untrash(struct store *store, struct entry_key key, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_LAZY);
    versions_return(store, key, NULL, false);
    const int result = state_db_end(store->ledger, error);
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    struct slot *const slot = store_slot(store, key);
    if (result == 0 && slot)
        slot->is_trashed = false;
    return result;
}

int store_vacuum(struct store *store, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *committing = lock(&store->commit_lock);
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_DURABLE);
    state_db_run(store->ledger,
                 "DELETE FROM versions WHERE state != 'current'"
                 " OR (collection, name) NOT IN (SELECT collection, name FROM queue)",
                 NULL);
    state_db_run(store->ledger, "DELETE FROM positions", NULL);
    const int result = state_db_end(store->ledger, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&store->read_lock);
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i])
                table->slots[i]->is_trashed = false;
        entry_table_tidy(table);
    }
    pthread_mutex_unlock(&store->read_lock);
    return state_db_compact(store->ledger, error);
}
