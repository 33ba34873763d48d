#include "backend/sqlite/table_reader.h"

#include "base/file.h"
#include "format/database_table.h"

#include <sqlite3.h>

enum {
    BUSY_TIMEOUT_MS = 5000
};

struct database {
    char *query;
    sqlite3 *connection;
    sqlite3_stmt *rows;
};

static void database_release(struct database *database)
{
    sqlite3_finalize(database->rows);
    sqlite3_close(database->connection);
    sqlite3_free(database->query);
}

/* Selects the latest row of each key, in the order in which the keys first appeared. */
static char *query_make(const struct database_table *table)
{
    const char *const order = table->order_column;
    return sqlite3_mprintf("SELECT entities.%s, entities.%s FROM %s AS entities JOIN"
                           " (SELECT min(%s) AS earliest, max(%s) AS latest FROM %s"
                           "  WHERE %s = %Q GROUP BY %s) ON entities.%s = latest ORDER BY earliest",
                           order, table->data_column, table->name, order, order, table->name,
                           table->filter_column, table->filter_value, table->key_column, order);
}

static int database_refuse(const struct database *database, const struct format *format,
                           struct error *error)
{
    const int code = sqlite3_errcode(database->connection);
    if (code == SQLITE_NOMEM)
        return error_no_memory(error);
    error_describe(error, ERROR_INVALID, "cannot read %s from the database: %s",
                   format->types->directory, sqlite3_errmsg(database->connection));
    return code == SQLITE_BUSY
               ? error_append(error, "; stop the program that is writing it")
               : error_append(error, "; check that it is a whole %s database", format->name);
}

int table_read(const char *path, struct image *image, row_counter *count, void *context,
               struct error *error)
{
    const struct database_table *const table = image->format->database_table;
    /* SQLite may take a relative name that starts with "file:" for a URI. */
    CLEANUP(pointer_free) char *plain = path_printf("%s%s", path[0] == '/' ? "" : "./", path);
    CLEANUP(database_release) struct database database = {.query = query_make(table)};
    if (!plain || !database.query)
        return error_no_memory(error);
    if (sqlite3_open_v2(plain, &database.connection, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(database.connection, BUSY_TIMEOUT_MS) != SQLITE_OK ||
        sqlite3_prepare_v2(database.connection, database.query, -1, &database.rows, NULL) !=
            SQLITE_OK)
        return database_refuse(&database, image->format, error);
    for (int step; (step = sqlite3_step(database.rows)) != SQLITE_DONE;) {
        if (step != SQLITE_ROW)
            return database_refuse(&database, image->format, error);
        const char *const bytes = (const char *)sqlite3_column_text(database.rows, 1);
        const struct text data = {bytes ? bytes : "",
                                  (size_t)sqlite3_column_bytes(database.rows, 1)};
        if (count(context, data.size, error) < 0)
            return error->code;
        CLEANUP(buffer_release) struct buffer entry = {0};
        if (table->row_to_entry(&entry, data, error) < 0 ||
            collection_add(image->collections, buffer_text(&entry), error) < 0)
            return error_set(error, error->code, "row %lld of %s: %s",
                             sqlite3_column_int64(database.rows, 0), table->name, error->message);
    }
    return 0;
}
