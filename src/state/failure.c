/* Recording SQLite's failures, and telling damage from the other kinds. */
#include "state/connection.h"

#include "base/file.h"
#include "base/io.h"
#include "state/schema.h"

#include <fcntl.h>
#include <stdio.h>

char *damage_mark_path(const char *path)
{
    return path_printf("%s-suspect", path);
}

/* 1 if `database` has a table with this definition, perhaps with more columns; -1 if it cannot
 * tell. */
static int table_find(sqlite3 *database, const unsigned char *definition)
{
    sqlite3_stmt *query = NULL;
    int status = sqlite3_prepare_v2(
        database, "SELECT 1 FROM sqlite_master WHERE instr(sql, substr(?1, 1, length(?1) - 1)) = 1",
        -1, &query, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_bind_text(query, 1, (const char *)definition, -1, SQLITE_STATIC);
    if (status == SQLITE_OK)
        status = sqlite3_step(query);
    sqlite3_finalize(query);
    return !definition ? -1 : status == SQLITE_ROW ? 1 : status == SQLITE_DONE ? 0 : -1;
}

/* Whether a table that every version has is known to be missing or changed. */
static bool tables_are_damaged(sqlite3 *database)
{
    sqlite3 *model = NULL;
    sqlite3_stmt *tables = NULL;
    bool is_damaged = false;
    if (sqlite3_open(":memory:", &model) == SQLITE_OK &&
        sqlite3_exec(model, SCHEMA_1, NULL, NULL, NULL) == SQLITE_OK)
        sqlite3_prepare_v2(model, "SELECT sql FROM sqlite_master WHERE type = 'table'", -1, &tables,
                           NULL);
    while (tables && !is_damaged && sqlite3_step(tables) == SQLITE_ROW)
        is_damaged = table_find(database, sqlite3_column_text(tables, 0)) == 0;
    sqlite3_finalize(tables);
    sqlite3_close(model);
    return is_damaged;
}

/* SQLITE_ERROR is what any statement gets that this SQLite cannot run, so it proves nothing. */
static bool is_damage(const struct connection *connection, int kind, const char *message)
{
    if (kind != SQLITE_ERROR)
        return kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB;
    return strcmp(message, "unsupported file format") == 0 ||
           (connection->database && !connection->is_in_memory &&
            tables_are_damaged(connection->database));
}

static void failure_describe(struct state_db *db, int status)
{
    sqlite3 *const database = db->connection.database;
    const int kind = status & 0xff, system = database ? sqlite3_system_errno(database) : 0;
    char message[256];
    (void)snprintf(message, sizeof message, "%s",
                   database && (sqlite3_errcode(database) & 0xff) == kind ? sqlite3_errmsg(database)
                                                                          : sqlite3_errstr(status));
    if (is_damage(&db->connection, kind, message)) {
        error_describe(&db->failure, ERROR_STATE_DAMAGED,
                       "it is damaged or cannot be read (%s); check the disk, then mount again to "
                       "set a damaged one aside",
                       message);
        CLEANUP(pointer_free) char *mark = db->writable ? damage_mark_path(db->path) : NULL;
        int fd = mark ? io_open(mark, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600) : -1;
        fd_close(&fd);
    } else if (kind == SQLITE_FULL || kind == SQLITE_NOMEM) {
        error_system(&db->failure, kind == SQLITE_FULL ? -ENOSPC : -ENOMEM, "write it", NULL);
    } else if (kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN) {
        error_system(&db->failure, system > 0 ? -system : -EIO, "use it", NULL);
    } else if (kind == SQLITE_ERROR) {
        error_describe(&db->failure, -EIO,
                       "SQLite %s cannot use it (%s), though it shows no damage; upgrade SQLite, "
                       "or move this file away to do without its queued saves and versions",
                       sqlite3_libversion(), message);
    } else {
        error_describe(&db->failure, -EIO, "cannot use it: %s; close other programs that do",
                       sqlite3_errstr(status));
    }
    error_in_file(&db->failure, db->path);
}

bool connection_check(struct state_db *db, int status)
{
    const int kind = status & 0xff;
    if (db->failure.code < 0 || kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
        return db->failure.code == 0;
    sqlite3 *const database = db->connection.database;
    if (database && sqlite3_extended_errcode(database) == SQLITE_IOERR_FSYNC)
        db->connection.must_restart_log = true;
    failure_describe(db, status);
    return false;
}

void connection_run(struct state_db *db, const char *sql)
{
    if (db->failure.code == 0)
        connection_check(db, sqlite3_exec(db->connection.database, sql, NULL, NULL, NULL));
}

int connection_take_failure(struct state_db *db, struct error *error)
{
    const int code = db->failure.code;
    if (code < 0)
        *error = db->failure;
    db->failure.code = 0;
    return code;
}
