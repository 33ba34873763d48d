#include "state/state_db.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/map.h"
#include "state/schema.h"
#include "state/sql.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>

enum {
    /* A larger database is checked only after a statement has met damage in it. */
    ALWAYS_CHECKED_SIZE = 8 << 20,
};

struct statement {
    const char *sql;
    sqlite3_stmt *prepared;
};

struct state_db {
    sqlite3 *database;
    char *path;
    struct map statements;
    bool writable;
    bool is_lazy;
    bool in_transaction;
    bool must_restart_log;
    struct error failure;
};

static char *damage_mark_path(const char *path)
{
    return path_printf("%s-suspect", path);
}

/* Records the first failure. Returns whether all is still well. */
static bool outcome(struct state_db *db, int status)
{
    const int kind = status & 0xff;
    if (db->failure.code < 0 || kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
        return db->failure.code == 0;
    const int system = db->database ? sqlite3_system_errno(db->database) : 0;
    if (db->database && sqlite3_extended_errcode(db->database) == SQLITE_IOERR_FSYNC)
        db->must_restart_log = true;
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR) {
        error_describe(&db->failure, ERROR_STATE_DAMAGED,
                       "it is damaged or cannot be read (%s); check the disk, then mount again to "
                       "set a damaged one aside",
                       sqlite3_errmsg(db->database));
        CLEANUP(pointer_free) char *mark = db->writable ? damage_mark_path(db->path) : NULL;
        int fd = mark ? io_open(mark, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600) : -1;
        fd_close(&fd);
    } else if (kind == SQLITE_FULL || kind == SQLITE_NOMEM) {
        error_system(&db->failure, kind == SQLITE_FULL ? -ENOSPC : -ENOMEM, "write it", NULL);
    } else if (kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN) {
        error_system(&db->failure, system > 0 ? -system : -EIO, "use it", NULL);
    } else {
        error_describe(&db->failure, -EIO, "cannot use it: %s; close other programs that do",
                       sqlite3_errstr(status));
    }
    error_in_file(&db->failure, db->path);
    return false;
}

static void script_run(struct state_db *db, const char *sql)
{
    if (db->failure.code == 0)
        outcome(db, sqlite3_exec(db->database, sql, NULL, NULL, NULL));
}

static int failure_take(struct state_db *db, struct error *error)
{
    const int code = db->failure.code;
    if (code < 0)
        *error = db->failure;
    db->failure.code = 0;
    return code;
}

static bool file_exists(const char *path, const char *suffix)
{
    CLEANUP(pointer_free) char *whole = path_printf("%s%s", path, suffix);
    struct stat status;
    return whole && io_stat(whole, &status) == 0;
}

/* Without locks and with the log's index on the heap, a reader touches no file. */
static void connect_reader(struct state_db *db)
{
    CLEANUP(buffer_release) struct buffer uri = buffer_of(TEXT("file:"));
    for (const char *at = db->path; *at; at++)
        buffer_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    CLEANUP(pointer_free) char *log = path_printf("%s-wal", db->path);
    const bool lacks_log = log && io_stat(log, &(struct stat){0}) == -ENOENT;
    buffer_add_string(&uri, lacks_log ? "?immutable=1" : "?vfs=unix-none");
    outcome(db, uri.failed ? SQLITE_NOMEM
                           : sqlite3_open_v2(buffer_string(&uri), &db->database,
                                             SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL));
    if (db->database)
        sqlite3_db_config(db->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    script_run(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
}

static void connect_writer(struct state_db *db)
{
    /* SQLite would create it readable by all, and gives its log the same mode. */
    int fd = io_open(db->path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (fd < 0) {
        error_system(&db->failure, fd, "open it", db->path);
        return;
    }
    fd_close(&fd);
    outcome(db, sqlite3_open_v2(db->path, &db->database,
                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    /* Exclusive locking keeps the log's index off the disk, where a full one would mean SIGBUS. */
    script_run(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
                   "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                   "PRAGMA journal_size_limit = 8388608");
}

static void connect_memory(struct state_db *db)
{
    sqlite3_close(TAKE(db->database));
    outcome(db, sqlite3_open(":memory:", &db->database));
    script_run(db, SCHEMA_1);
    script_run(db, SCHEMA_UPGRADE);
}

/* Not through the cache, since the connection may yet be replaced. */
static int64_t number_once(struct state_db *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    int64_t number = 0;
    if (db->failure.code == 0 &&
        outcome(db, sqlite3_prepare_v2(db->database, sql, -1, &statement, NULL)) &&
        outcome(db, sqlite3_step(statement)))
        number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return number;
}

static void integrity_check(struct state_db *db, off_t size)
{
    CLEANUP(pointer_free) char *mark = damage_mark_path(db->path);
    const bool is_suspect = mark && file_exists(mark, "");
    if (!is_suspect && size > ALWAYS_CHECKED_SIZE)
        return;
    if (!number_once(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)"))
        outcome(db, SQLITE_CORRUPT);
    else if (is_suspect && db->writable)
        (void)io_unlink(mark);
}

static void connect_and_check(struct state_db *db)
{
    struct stat status = {0};
    const int found = io_stat(db->path, &status);
    if (db->writable) {
        connect_writer(db);
    } else if (found != -ENOENT) {
        connect_reader(db);
    } else {
        connect_memory(db);
        return;
    }
    const int64_t version = number_once(db, "PRAGMA user_version");
    if (version > SCHEMA_VERSION) {
        error_describe(
            &db->failure, ERROR_TOO_NEW,
            "its schema is version %lld, and this entryfs knows only %d; upgrade entryfs",
            (long long)version, SCHEMA_VERSION);
        error_in_file(&db->failure, db->path);
    } else if (version > 0) {
        integrity_check(db, status.st_size);
        if (version < SCHEMA_VERSION)
            script_run(db, db->writable ? SCHEMA_UPGRADE : SCHEMA_STAND_INS);
    } else if (db->writable) {
        /* Small pages, since a save writes one in each of some seven trees, and syncs them. */
        script_run(db, "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL");
        script_run(db, SCHEMA_1);
        script_run(db, SCHEMA_UPGRADE);
    } else {
        connect_memory(db);
    }
}

static int open_once(const char *path, bool writable, struct state_db **db, struct error *error)
{
    CLEANUP(state_db_close) struct state_db *made = calloc(1, sizeof *made);
    if (made)
        *made = (struct state_db){.path = strdup(path), .writable = writable};
    if (!made || !made->path)
        return error_no_memory(error);
    connect_and_check(made);
    const int result = failure_take(made, error);
    /* A damaged database is evidence: closing it must not fold the log in and delete that. */
    if (result < 0 && made->database)
        sqlite3_db_config(made->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (result == 0)
        *db = TAKE(made);
    return result;
}

int state_db_open(const char *path, bool writable, struct state_db **db, struct error *error)
{
    /* SQLite's check reports a read that failed as damage. Real damage is there a second time. */
    const int result = open_once(path, writable, db, error);
    return result == ERROR_STATE_DAMAGED ? open_once(path, writable, db, error) : result;
}

void state_db_close(struct state_db **db)
{
    struct state_db *const closed = TAKE(*db);
    if (!closed)
        return;
    size_t cursor = 0;
    for (struct statement *statement; (statement = map_next(&closed->statements, &cursor));) {
        sqlite3_finalize(statement->prepared);
        free(statement);
    }
    map_release(&closed->statements);
    sqlite3_close(closed->database);
    free(closed->path);
    free(closed);
}

int state_db_set_aside(const char *path, char **moved, struct error *error)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", "-suspect", ""};
    CLEANUP(pointer_free) char *aside = NULL;
    for (unsigned ordinal = 1; !aside || file_exists(aside, ""); ordinal++) {
        const struct time_text stamp = time_stamp(clock_now(), ordinal);
        free(aside);
        aside = path_printf("%s.damaged-%s", path, stamp.string);
        if (!aside)
            return error_no_memory(error);
    }
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        CLEANUP(pointer_free) char *from = path_printf("%s%s", path, suffixes[i]);
        CLEANUP(pointer_free) char *to = path_printf("%s%s", aside, suffixes[i]);
        const int result = from && to ? io_rename(from, to, 0) : -ENOMEM;
        if (result < 0 && result != -ENOENT)
            return error_system(error, result, "set it aside", from);
    }
    *moved = TAKE(aside);
    return 0;
}

/*
 * After a failed sync the kernel may never write those pages of the log. Recovery stops at the gap,
 * and would drop every later transaction with it.
 */
static void log_restart(struct state_db *db)
{
    script_run(db, "PRAGMA wal_checkpoint(TRUNCATE)");
    db->must_restart_log = db->failure.code < 0;
}

/* Undoes the transaction, if one is still open. Even that takes memory, and so can fail. */
static int rollback(struct state_db *db)
{
    return sqlite3_get_autocommit(db->database)
               ? SQLITE_OK
               : sqlite3_exec(db->database, "ROLLBACK", NULL, NULL, NULL);
}

void state_db_begin(struct state_db *db, enum state_db_mode mode)
{
    if (!db->in_transaction)
        outcome(db, rollback(db));
    if (mode == STATE_DB_READ || !db->writable)
        return;
    if (db->must_restart_log)
        log_restart(db);
    if (db->is_lazy != (mode == STATE_DB_LAZY)) {
        script_run(db, db->is_lazy ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
        db->is_lazy ^= db->failure.code == 0;
    }
    sql_run(db, "BEGIN", NULL);
    db->in_transaction = true;
}

int state_db_end(struct state_db *db, struct error *error)
{
    if (db->in_transaction)
        sql_run(db, "COMMIT", NULL);
    if (db->in_transaction)
        rollback(db);
    db->in_transaction = false;
    return failure_take(db, error);
}

void state_db_fail(struct state_db *db, const struct error *error)
{
    if (db->failure.code == 0)
        db->failure = *error;
}

void state_db_fail_no_memory(struct state_db *db)
{
    outcome(db, SQLITE_NOMEM);
}

bool state_db_is_writable(const struct state_db *db)
{
    return db->writable;
}

int state_db_compact(struct state_db *db, struct error *error)
{
    script_run(db, "PRAGMA synchronous = FULL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    db->is_lazy = db->is_lazy && db->failure.code < 0;
    return failure_take(db, error);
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
    const struct statement *const cached = map_get(&db->statements, MAP_KEY(sql));
    if (cached)
        return cached->prepared;
    CLEANUP(pointer_free) struct statement *statement = calloc(1, sizeof *statement);
    const int status = statement && map_reserve(&db->statements, 1)
                           ? sqlite3_prepare_v3(db->database, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                &statement->prepared, NULL)
                           : SQLITE_NOMEM;
    if (!outcome(db, status) || !statement)
        return NULL;
    statement->sql = sql;
    map_put(&db->statements, MAP_KEY(statement->sql), statement);
    return TAKE(statement)->prepared;
}

struct rows sql_query(struct state_db *db, const char *sql, const struct parameter *parameters)
{
    const struct rows rows = {db, db->failure.code == 0 ? statement_get(db, sql) : NULL};
    for (int i = 0; rows.statement && parameters && parameters[i].type != 0; i++)
        outcome(db, parameter_bind(rows.statement, i + 1, &parameters[i]));
    return rows;
}

bool rows_next(struct rows *rows)
{
    if (!rows->statement || rows->db->failure.code < 0)
        return false;
    const int status = sqlite3_step(rows->statement);
    return outcome(rows->db, status) && status == SQLITE_ROW;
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
    return sqlite3_last_insert_rowid(db->database);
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
    if (!data && sqlite3_errcode(rows->db->database) == SQLITE_NOMEM)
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
