#include "backend/sqlite/purge.h"

#include "backend/sqlite/commit.h"
#include "backend/sqlite/snapshot.h"
#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"
#include "model/naming.h"
#include "model/redact.h"
#include "state/paths.h"

static bool row_holds(struct secret *secret, const struct row *row)
{
    for (size_t i = 0; i < COLUMNS_MAX; i++)
        if (secret_occurs(secret, buffer_text(&row->cells[i].bytes)))
            return true;
    return false;
}

/* Looks at the rows of one key other than the one that counts. Returns an outcome. */
static int superseded_purge(struct key_index *index, struct record *record, struct secret *secret,
                            bool is_dry, struct error *error)
{
    struct database *const database = &index->database;
    CLEANUP(transaction_release) struct transaction transaction = {0};
    CLEANUP(stored_rows_release) struct stored_rows stored = {0};
    CLEANUP(buffer_release) struct buffer entry = {0};
    const struct row *counted = NULL;
    if (transaction_begin(&transaction, database, !is_dry, error) < 0 ||
        key_index_fetch(index, record, &stored, error) < 0 ||
        stored_rows_decode(&stored, database->format->database, &entry, &counted, error) == -ENOMEM)
        return error->code;
    int outcome = 0;
    for (size_t i = 0; i < stored.versions.count; i++) {
        const struct row *const row = &stored.versions.items[i];
        if (row == counted || !row_holds(secret, row))
            continue;
        outcome = PURGE_FOUND;
        key_index_mark_stale(index, record);
        if (!is_dry && tables_remove_version(database, row, error) < 0)
            return error->code;
    }
    return transaction_commit(&transaction, error) < 0 ? error->code : outcome;
}

/* In a dry run the entries still hold the secret, so their rows are left out. */
static char *search_query(const struct database *database, const char *name, bool is_dry)
{
    const struct database_schema *const schema = database->format->database;
    const struct database_table *const tables[] = {&schema->entries, &schema->children};
    for (size_t i = 0; is_dry && i < COUNT_OF(tables); i++) {
        if (!tables[i]->name || sqlite3_stricmp(tables[i]->name, name) != 0)
            continue;
        return tables[i]->filter_column
                   ? sqlite3_mprintf("SELECT * FROM \"%w\" WHERE %s IS NOT %Q", name,
                                     tables[i]->filter_column, tables[i]->filter_value)
                   : sqlite3_mprintf("SELECT 1");
    }
    return sqlite3_mprintf("SELECT * FROM \"%w\"", name);
}

/* Returns an outcome. */
static int table_search(const struct database *database, const char *name, struct secret *secret,
                        bool is_dry, struct error *error)
{
    CLEANUP(statement_finalize) sqlite3_stmt *rows = NULL;
    char *const sql = name ? search_query(database, name, is_dry) : NULL;
    if (!sql)
        return error_no_memory(error);
    int status = sqlite3_prepare_v2(database->connection, sql, -1, &rows, NULL);
    sqlite3_free(sql);
    while (rows && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rows); i++) {
            const char *const bytes = sqlite3_column_blob(rows, i);
            if (bytes &&
                secret_occurs(secret, (struct text){bytes, (size_t)sqlite3_column_bytes(rows, i)}))
                return PURGE_LEFT;
        }
    }
    return status == SQLITE_DONE ? 0 : database_fail(database, "search it", error);
}

/* A virtual table has no page of its own. What it holds is in ordinary tables. */
static int tables_search(const struct database *database, struct secret *secret, bool is_dry,
                         struct error *error)
{
    CLEANUP(statement_finalize) sqlite3_stmt *names = NULL;
    int status = sqlite3_prepare_v2(
        database->connection,
        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", -1, &names, NULL);
    while (names && (status = sqlite3_step(names)) == SQLITE_ROW) {
        const int outcome = table_search(database, (const char *)sqlite3_column_text(names, 0),
                                         secret, is_dry, error);
        if (outcome != 0)
            return outcome;
    }
    return status == SQLITE_DONE ? 0 : database_fail(database, "search it", error);
}

/* For a dry run, which does not search the entries' rows. Returns an outcome. */
static int binary_values_search(const struct key_index *index, struct secret *secret,
                                struct error *error)
{
    const struct entry_type *const type = index->database.format->types;
    for (size_t i = 0; type->hides_secret && i < index->count; i++) {
        CLEANUP(entry_drop) struct entry *entry = entry_ref(index->records[i]->entry);
        if (entry_pin(&entry, error) < 0)
            return error->code;
        if (entry && type->hides_secret(secret, entry_text(entry)))
            return PURGE_LEFT;
    }
    return 0;
}

int key_index_purge(struct key_index *index, struct secret *secret, bool is_dry,
                    struct error *error)
{
    int outcome = is_dry ? binary_values_search(index, secret, error) : 0;
    for (size_t i = 0; outcome >= 0 && i < index->count; i++) {
        struct record *const record = index->records[i];
        if (record->ids.count > (record->entry != NULL)) {
            const int found = superseded_purge(index, record, secret, is_dry, error);
            outcome = found < 0 ? found : outcome | found;
        }
    }
    const int left = outcome < 0 ? outcome : tables_search(&index->database, secret, is_dry, error);
    if (left < 0 || (!is_dry && database_vacuum(&index->database, error) < 0))
        return error->code;
    return secret->failed ? error_no_memory(error) : outcome | left;
}

static int copy_purge(const char *path, const struct format *format, struct secret *secret,
                      bool is_dry, struct error *error)
{
    CLEANUP(key_index_release) struct key_index index = KEY_INDEX_NONE;
    CLEANUP(image_drop) struct image *image = NULL, *redacted = NULL;
    CLEANUP(changeset_release) struct changeset changeset = {0};
    if (key_index_load(&index, path, is_dry ? DATABASE_FROZEN : DATABASE_SCRATCH, format, error) <
        0)
        return error->code;
    image = key_index_image(&index, index.empty);
    if (!image)
        return error_no_memory(error);
    if (redact_image(secret, image, &redacted, error) < 0 ||
        (redacted && !is_dry &&
         (image_name(redacted, NULL, error) < 0 ||
          changeset_between(&changeset, image, redacted, error) < 0 ||
          key_index_commit(&index, &changeset, error) < 0)))
        return error->code;
    const int outcome = key_index_purge(&index, secret, is_dry, error);
    return outcome < 0 || !redacted ? outcome : outcome | PURGE_FOUND;
}

int database_purge_snapshot(const char *path, const struct format *format, struct secret *secret,
                            bool is_dry, struct error *error)
{
    if (is_dry)
        return copy_purge(path, format, secret, true, error);
    CLEANUP(pointer_free) char *parent = path_parent(path);
    CLEANUP(pointer_free) char *temporary = parent ? path_printf("%s/.tmp", parent) : NULL;
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    CLEANUP(database_close) struct database snapshot = DATABASE_NONE;
    struct stat status;
    int result = temporary ? io_stat(path, &status) : -ENOMEM;
    if (result == 0)
        result = atomic_file_begin(&file, temporary);
    if (result < 0)
        return error_system(error, result, "clean it", path);
    if (database_open(&snapshot, path, DATABASE_FROZEN, error) < 0 ||
        database_copy(&snapshot, temporary, error) < 0)
        return error->code;
    const int outcome = copy_purge(temporary, format, secret, false, error);
    if (outcome < 0)
        return outcome;
    state_hand_over(temporary, &status);
    (void)futimens(file.fd, (struct timespec[]){status.st_atim, status.st_mtim});
    result = atomic_file_commit(&file, path, true);
    return result < 0 ? error_system(error, result, "clean it", path) : outcome;
}
