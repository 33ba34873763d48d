/* Transactions and statements. connection.c has opening and closing. */
#include "state/state_db.h"

#include "base/time.h"
#include "state/sharing.h"
#include "state/sql.h"
#include "state/vfs/gather.h"

#include <stdlib.h>

#define READERS_PATIENCE (5 * SECOND)

/*
 * After a failed sync the kernel may never write those pages of the log. Recovery stops at the gap,
 * and would drop every later transaction with it.
 */
static void log_restart(struct state_db *db)
{
    /* Saves matter more than a reader that never finishes. */
    (void)sharing_lock_to_checkpoint(db->connection.file.fd, READERS_PATIENCE);
    connection_run(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    sharing_unlock(db->connection.file.fd);
    db->connection.must_restart_log = db->failure.code < 0;
}

/* Undoes the transaction, if one is still open. Even that takes memory, and so can fail. */
static int rollback(struct state_db *db)
{
    return sqlite3_get_autocommit(db->connection.database)
               ? SQLITE_OK
               : sqlite3_exec(db->connection.database, "ROLLBACK", NULL, NULL, NULL);
}

void state_db_begin(struct state_db *db, enum state_db_mode mode)
{
    if (!db->writable)
        return;
    if (!db->in_transaction)
        connection_check(db, rollback(db));
    if (mode == STATE_DB_READ)
        return;
    if (mode == STATE_DB_DURABLE && db->guard.check && db->failure.code == 0) {
        struct error error = {0};
        if (db->guard.check(db->guard.context, &error) < 0)
            state_db_fail(db, &error);
    }
    if (db->connection.must_restart_log)
        log_restart(db);
    if (db->connection.is_lazy != (mode == STATE_DB_LAZY)) {
        connection_run(db, db->connection.is_lazy ? "PRAGMA synchronous = FULL"
                                                  : "PRAGMA synchronous = NORMAL");
        /* A pragma that fails may still have taken effect. */
        db->connection.is_lazy = mode == STATE_DB_LAZY || db->failure.code < 0;
    }
    sql_run(db, "BEGIN", NULL);
    db->in_transaction = true;
}

static void transaction_end(struct state_db *db)
{
    if (!db->connection.is_lazy)
        gather_begin(db->connection.database, GATHER_LOG);
    sql_run(db, "COMMIT", NULL);
    connection_check(db, gather_end(db->connection.database, GATHER_LOG));
    rollback(db);
}

int state_db_end(struct state_db *db, struct error *error)
{
    if (db->in_transaction)
        transaction_end(db);
    if (db->in_transaction && db->failure.code == 0)
        sharing_checkpoint_if_due(db);
    if (db->has_snapshot)
        sharing_unlock(db->connection.file.fd);
    db->in_transaction = db->has_snapshot = false;
    return connection_take_failure(db, error);
}

void state_db_follow(struct state_db *db)
{
    db->follows = true;
    sharing_unlock(db->connection.file.fd);
}

void state_db_set_guard(struct state_db *db, struct state_db_guard guard)
{
    db->guard = guard;
}

void state_db_fail(struct state_db *db, const struct error *error)
{
    if (db->failure.code == 0)
        db->failure = *error;
}

void state_db_fail_no_memory(struct state_db *db)
{
    connection_check(db, SQLITE_NOMEM);
}

bool state_db_is_writable(const struct state_db *db)
{
    return db->writable;
}

int state_db_compact(struct state_db *db, struct error *error)
{
    connection_run(db, "PRAGMA synchronous = FULL;" SET_AUTO_VACUUM "VACUUM");
    if (db->failure.code == 0 &&
        !sharing_lock_to_checkpoint(db->connection.file.fd, READERS_PATIENCE)) {
        error_describe(&db->failure, -EBUSY,
                       "another process is reading it; let that finish, and try again");
        error_in_file(&db->failure, db->path);
    }
    connection_run(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    sharing_unlock(db->connection.file.fd);
    db->log_pages = 0;
    db->connection.is_lazy = db->connection.is_lazy && db->failure.code < 0;
    return connection_take_failure(db, error);
}

int state_db_empty_log(struct state_db *db, struct error *error)
{
    if (!sharing_lock_to_checkpoint(db->connection.file.fd, 0))
        return 0;
    connection_run(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    sharing_unlock(db->connection.file.fd);
    if (db->failure.code == 0)
        db->log_pages = db->waited_pages = 0;
    return connection_take_failure(db, error);
}

struct parameter parameter_number(int64_t number)
{
    return (struct parameter){.type = SQLITE_INTEGER, .number = number};
}

struct parameter parameter_hash(uint64_t hash)
{
    return parameter_number((int64_t)hash);
}

struct parameter parameter_string(const char *string)
{
    return (struct parameter){.type = string ? SQLITE_TEXT : SQLITE_NULL, .bytes = text_of(string)};
}

struct parameter parameter_bytes(struct text bytes)
{
    return (struct parameter){.type = bytes.data ? SQLITE_BLOB : SQLITE_NULL, .bytes = bytes};
}

static int parameter_bind(sqlite3_stmt *statement, int index, const struct parameter *parameter)
{
    const struct text bytes = parameter->bytes;
    switch (parameter->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, parameter->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, bytes.data, bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, bytes.data, bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static sqlite3_stmt *statement_get(struct state_db *db, const char *sql)
{
    const struct statement *const cached = map_get(&db->connection.statements, MAP_KEY(sql));
    if (cached)
        return cached->prepared;
    CLEANUP(pointer_free) struct statement *statement = calloc(1, sizeof *statement);
    const int status =
        statement && map_reserve(&db->connection.statements, 1)
            ? sqlite3_prepare_v3(db->connection.database, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                 &statement->prepared, NULL)
            : SQLITE_NOMEM;
    if (!connection_check(db, status) || !statement)
        return NULL;
    statement->sql = sql;
    map_put(&db->connection.statements, MAP_KEY(statement->sql), statement);
    return TAKE(statement)->prepared;
}

struct rows sql_query(struct state_db *db, const char *sql, const struct parameter *parameters)
{
    if (db->follows && !db->has_snapshot && db->failure.code == 0)
        connection_refresh(db);
    const struct rows rows = {db, db->failure.code == 0 ? statement_get(db, sql) : NULL};
    for (int i = 0; rows.statement && parameters && parameters[i].type != 0; i++)
        connection_check(db, parameter_bind(rows.statement, i + 1, &parameters[i]));
    return rows;
}

bool rows_next(struct rows *rows)
{
    if (!rows->statement || rows->db->failure.code < 0)
        return false;
    const int status = sqlite3_step(rows->statement);
    return connection_check(rows->db, status) && status == SQLITE_ROW;
}

void rows_close(struct rows *rows)
{
    sqlite3_reset(TAKE(rows->statement));
}

void sql_run(struct state_db *db, const char *sql, const struct parameter *parameters)
{
    if (!db->writable)
        return;
    CLEANUP(rows_close) struct rows rows = sql_query(db, sql, parameters);
    rows_next(&rows);
}

int64_t sql_last_row(const struct state_db *db)
{
    return sqlite3_last_insert_rowid(db->connection.database);
}

int64_t sql_number(struct state_db *db, const char *sql, const struct parameter *parameters)
{
    CLEANUP(rows_close) struct rows rows = sql_query(db, sql, parameters);
    return rows_next(&rows) ? rows_number(&rows, 0) : 0;
}

bool rows_has(const struct rows *rows, int column)
{
    return sqlite3_column_type(rows->statement, column) != SQLITE_NULL;
}

int64_t rows_number(const struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

uint64_t rows_hash(const struct rows *rows, int column)
{
    return (uint64_t)rows_number(rows, column);
}

/* SQLite gives null for an empty value, and also when it has no memory for one. */
static const char *column_data(const struct rows *rows, const void *data)
{
    if (!data && sqlite3_errcode(rows->db->connection.database) == SQLITE_NOMEM)
        state_db_fail_no_memory(rows->db);
    return data ? data : "";
}

const char *rows_string(const struct rows *rows, int column)
{
    return column_data(rows, sqlite3_column_text(rows->statement, column));
}

struct entry_key rows_key(const struct rows *rows)
{
    return (struct entry_key){rows_string(rows, 0), rows_string(rows, 1)};
}

struct text rows_bytes(const struct rows *rows, int column)
{
    if (!rows_has(rows, column))
        return TEXT_NONE;
    const void *const data = sqlite3_column_blob(rows->statement, column);
    return (struct text){column_data(rows, data),
                         data ? (size_t)sqlite3_column_bytes(rows->statement, column) : 0};
}
