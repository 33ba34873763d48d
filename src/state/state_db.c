#include "state/state_db.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/map.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    SCHEMA_VERSION = 1,
    /* A larger database is checked only after a statement has met damage in it. */
    ALWAYS_CHECKED_SIZE = 8 << 20,
};

/* Times are nanoseconds since 1970. A digest is json_digest, and 0 stands for "no entry". */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"

    /* Changes that the store file lacks. The text of a name's last one is its current version. */
    "CREATE TABLE queue (sequence INTEGER PRIMARY KEY, collection TEXT NOT NULL,"
    " name TEXT NOT NULL, base_digest INTEGER NOT NULL, base_natural TEXT,"
    " digest INTEGER NOT NULL, natural_name TEXT, additions INTEGER NOT NULL);"

    /* The latest commit: the queue up to `through` is in that temporary file (0 or 1). */
    "CREATE TABLE intent (id INTEGER PRIMARY KEY CHECK (id = 1), through INTEGER NOT NULL,"
    " temporary INTEGER NOT NULL, new_inode INTEGER NOT NULL, old_inode INTEGER NOT NULL,"
    " old_size INTEGER NOT NULL, old_modified INTEGER NOT NULL);"

    /*
     * A current version is a copy of what was saved, in case the owner replaces it unobserved. A
     * digest of 0 marks text that was held for its conflict markers.
     */
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL,"
    " state TEXT NOT NULL CHECK (state IN ('current', 'history', 'trash')),"
    " time INTEGER NOT NULL, ordinal INTEGER NOT NULL DEFAULT 0, digest INTEGER NOT NULL,"
    " view_size INTEGER NOT NULL, conflict INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX versions_by_name ON versions (collection, name);"
    "CREATE TABLE texts (version INTEGER PRIMARY KEY, text BLOB NOT NULL);"
    "CREATE TRIGGER versions_own_texts AFTER DELETE ON versions"
    " BEGIN DELETE FROM texts WHERE version = old.id; END;"

    /* What the store file cannot say about an entry's file. `bytes_hash` spares the digest. */
    "CREATE TABLE files (collection TEXT NOT NULL, name TEXT NOT NULL, digest INTEGER NOT NULL,"
    " bytes_hash INTEGER NOT NULL, natural_name TEXT, mode INTEGER, user INTEGER, grp INTEGER,"
    " modified INTEGER NOT NULL, changed INTEGER NOT NULL, held INTEGER NOT NULL, exact BLOB,"
    " UNIQUE (collection, name));"
    "CREATE INDEX files_aliased ON files (natural_name) WHERE natural_name IS NOT NULL;"

    /* Where names that the store file lacks stand among those that it has. */
    "CREATE TABLE positions (collection TEXT NOT NULL, name TEXT NOT NULL,"
    " position INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;"

    "CREATE TABLE rejected (id INTEGER PRIMARY KEY AUTOINCREMENT, stem TEXT NOT NULL UNIQUE,"
    " collection TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL, reason TEXT NOT NULL,"
    " text BLOB NOT NULL);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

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
static bool outcome(struct state_db *ledger, int status)
{
    const int kind = status & 0xff;
    if (ledger->failure.code < 0 || kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
        return ledger->failure.code == 0;
    const int system = ledger->database ? sqlite3_system_errno(ledger->database) : 0;
    if (ledger->database && sqlite3_extended_errcode(ledger->database) == SQLITE_IOERR_FSYNC)
        ledger->must_restart_log = true;
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR) {
        error_describe(&ledger->failure, ERROR_STATE_DAMAGED,
                       "it is damaged or cannot be read (%s); check the disk, then mount again to "
                       "set a damaged one aside",
                       sqlite3_errmsg(ledger->database));
        CLEANUP(pointer_free) char *mark = ledger->writable ? damage_mark_path(ledger->path) : NULL;
        int fd = mark ? io_open(mark, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600) : -1;
        fd_close(&fd);
    } else if (kind == SQLITE_FULL || kind == SQLITE_NOMEM) {
        error_system(&ledger->failure, kind == SQLITE_FULL ? -ENOSPC : -ENOMEM, "write it", NULL);
    } else if (kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN) {
        error_system(&ledger->failure, system > 0 ? -system : -EIO, "use it", NULL);
    } else {
        error_describe(&ledger->failure, -EIO, "cannot use it: %s; close other programs that do",
                       sqlite3_errstr(status));
    }
    error_in_file(&ledger->failure, ledger->path);
    return false;
}

static void script_run(struct state_db *ledger, const char *sql)
{
    if (ledger->failure.code == 0)
        outcome(ledger, sqlite3_exec(ledger->database, sql, NULL, NULL, NULL));
}

static int failure_take(struct state_db *ledger, struct error *error)
{
    const int code = ledger->failure.code;
    if (code < 0)
        *error = ledger->failure;
    ledger->failure.code = 0;
    return code;
}

static bool file_exists(const char *path, const char *suffix)
{
    CLEANUP(pointer_free) char *whole = path_printf("%s%s", path, suffix);
    struct stat status;
    return whole && io_stat(whole, &status) == 0;
}

/* Without locks and with the log's index on the heap, a reader touches no file. */
static void connect_reader(struct state_db *ledger)
{
    CLEANUP(buffer_release) struct buffer uri = {0};
    buffer_add(&uri, TEXT("file:"));
    for (const char *at = ledger->path; *at; at++)
        buffer_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    CLEANUP(pointer_free) char *log = path_printf("%s-wal", ledger->path);
    const bool lacks_log = log && io_stat(log, &(struct stat){0}) == -ENOENT;
    buffer_add_string(&uri, lacks_log ? "?immutable=1" : "?vfs=unix-none");
    outcome(ledger, uri.failed ? SQLITE_NOMEM
                               : sqlite3_open_v2(buffer_string(&uri), &ledger->database,
                                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL));
    if (ledger->database)
        sqlite3_db_config(ledger->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    script_run(ledger, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
}

static void connect_writer(struct state_db *ledger)
{
    /* SQLite would create it readable by all, and gives its log the same mode. */
    int fd = io_open(ledger->path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (fd < 0) {
        error_system(&ledger->failure, fd, "open it", ledger->path);
        return;
    }
    fd_close(&fd);
    outcome(ledger, sqlite3_open_v2(ledger->path, &ledger->database,
                                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    /* Exclusive locking keeps the log's index off the disk, where a full one would mean SIGBUS. */
    script_run(ledger, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
                       "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                       "PRAGMA journal_size_limit = 8388608");
}

static void connect_memory(struct state_db *ledger)
{
    sqlite3_close(TAKE(ledger->database));
    outcome(ledger, sqlite3_open(":memory:", &ledger->database));
    script_run(ledger, SCHEMA);
}

/* Not through the cache, since the connection may yet be replaced. */
static int64_t number_once(struct state_db *ledger, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    int64_t number = 0;
    if (ledger->failure.code == 0 &&
        outcome(ledger, sqlite3_prepare_v2(ledger->database, sql, -1, &statement, NULL)) &&
        outcome(ledger, sqlite3_step(statement)))
        number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return number;
}

static void integrity_check(struct state_db *ledger, off_t size)
{
    CLEANUP(pointer_free) char *mark = damage_mark_path(ledger->path);
    const bool is_suspect = mark && file_exists(mark, "");
    if (!is_suspect && size > ALWAYS_CHECKED_SIZE)
        return;
    if (!number_once(ledger, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)"))
        outcome(ledger, SQLITE_CORRUPT);
    else if (is_suspect && ledger->writable)
        (void)io_unlink(mark);
}

static void ledger_connect(struct state_db *ledger)
{
    struct stat status = {0};
    const int found = io_stat(ledger->path, &status);
    if (ledger->writable) {
        connect_writer(ledger);
    } else if (found != -ENOENT) {
        connect_reader(ledger);
    } else {
        connect_memory(ledger);
        return;
    }
    const int64_t version = number_once(ledger, "PRAGMA user_version");
    if (version > SCHEMA_VERSION) {
        error_describe(
            &ledger->failure, ERROR_TOO_NEW,
            "its schema is version %lld, and this entryfs knows only %d; upgrade entryfs",
            (long long)version, SCHEMA_VERSION);
        error_in_file(&ledger->failure, ledger->path);
    } else if (version == SCHEMA_VERSION) {
        integrity_check(ledger, status.st_size);
    } else if (ledger->writable) {
        /* A save touches a page in each of some seven trees, and its sync takes longer by the byte.
         */
        script_run(ledger, "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL");
        script_run(ledger, SCHEMA);
    } else {
        connect_memory(ledger);
    }
}

static int open_once(const char *path, bool writable, struct state_db **ledger, struct error *error)
{
    CLEANUP(state_db_close) struct state_db *made = calloc(1, sizeof *made);
    if (made)
        *made = (struct state_db){.path = strdup(path), .writable = writable};
    if (!made || !made->path)
        return error_no_memory(error);
    ledger_connect(made);
    const int result = failure_take(made, error);
    /* A damaged database is evidence: closing it must not fold the log in and delete that. */
    if (result < 0 && made->database)
        sqlite3_db_config(made->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (result == 0)
        *ledger = TAKE(made);
    return result;
}

int state_db_open(const char *path, bool writable, struct state_db **ledger, struct error *error)
{
    /* SQLite's check reports a read that failed as damage. Real damage is there a second time. */
    const int result = open_once(path, writable, ledger, error);
    return result == ERROR_STATE_DAMAGED ? open_once(path, writable, ledger, error) : result;
}

void state_db_close(struct state_db **ledger)
{
    struct state_db *const closed = TAKE(*ledger);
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
static void log_restart(struct state_db *ledger)
{
    script_run(ledger, "PRAGMA wal_checkpoint(TRUNCATE)");
    ledger->must_restart_log = ledger->failure.code < 0;
}

void state_db_begin(struct state_db *ledger, enum state_db_mode mode)
{
    if (mode == STATE_DB_READ || !ledger->writable)
        return;
    if (ledger->must_restart_log)
        log_restart(ledger);
    if (ledger->is_lazy != (mode == STATE_DB_LAZY)) {
        script_run(ledger,
                   ledger->is_lazy ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
        ledger->is_lazy ^= ledger->failure.code == 0;
    }
    state_db_run(ledger, "BEGIN", NULL);
    ledger->in_transaction = true;
}

int state_db_end(struct state_db *ledger, struct error *error)
{
    if (ledger->in_transaction)
        state_db_run(ledger, "COMMIT", NULL);
    if (ledger->in_transaction && !sqlite3_get_autocommit(ledger->database))
        sqlite3_exec(ledger->database, "ROLLBACK", NULL, NULL, NULL);
    ledger->in_transaction = false;
    return failure_take(ledger, error);
}

void state_db_fail(struct state_db *ledger, const struct error *error)
{
    if (ledger->failure.code == 0)
        ledger->failure = *error;
}

int state_db_compact(struct state_db *ledger, struct error *error)
{
    script_run(ledger, "PRAGMA synchronous = FULL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    ledger->is_lazy = ledger->is_lazy && ledger->failure.code < 0;
    return failure_take(ledger, error);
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

static sqlite3_stmt *statement_get(struct state_db *ledger, const char *sql)
{
    const struct statement *const cached = map_get(&ledger->statements, MAP_KEY(sql));
    if (cached)
        return cached->prepared;
    CLEANUP(pointer_free) struct statement *statement = calloc(1, sizeof *statement);
    const int status =
        statement && map_reserve(&ledger->statements, 1)
            ? sqlite3_prepare_v3(ledger->database, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                 &statement->prepared, NULL)
            : SQLITE_NOMEM;
    if (!outcome(ledger, status) || !statement)
        return NULL;
    statement->sql = sql;
    map_put(&ledger->statements, MAP_KEY(statement->sql), statement);
    return TAKE(statement)->prepared;
}

struct rows state_db_query(struct state_db *ledger, const char *sql,
                           const struct parameter *parameters)
{
    const struct rows rows = {ledger,
                              ledger->failure.code == 0 ? statement_get(ledger, sql) : NULL};
    for (int i = 0; rows.statement && parameters && parameters[i].type != 0; i++)
        outcome(ledger, parameter_bind(rows.statement, i + 1, &parameters[i]));
    return rows;
}

bool rows_next(struct rows *rows)
{
    if (!rows->statement || rows->ledger->failure.code < 0)
        return false;
    const int status = sqlite3_step(rows->statement);
    return outcome(rows->ledger, status) && status == SQLITE_ROW;
}

void rows_close(struct rows *rows)
{
    sqlite3_reset(TAKE(rows->statement));
}

void state_db_run(struct state_db *ledger, const char *sql, const struct parameter *parameters)
{
    if (!ledger->writable)
        return;
    CLEANUP(rows_close) struct rows rows = state_db_query(ledger, sql, parameters);
    rows_next(&rows);
}

int64_t state_db_last_row(const struct state_db *ledger)
{
    return sqlite3_last_insert_rowid(ledger->database);
}

int64_t state_db_number(struct state_db *ledger, const char *sql,
                        const struct parameter *parameters)
{
    CLEANUP(rows_close) struct rows rows = state_db_query(ledger, sql, parameters);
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

const char *rows_string(const struct rows *rows, int column)
{
    const char *const string = (const char *)sqlite3_column_text(rows->statement, column);
    return string ? string : "";
}

struct text rows_bytes(const struct rows *rows, int column)
{
    if (!rows_has(rows, column))
        return TEXT_NONE;
    const char *const data = sqlite3_column_blob(rows->statement, column);
    return (struct text){data ? data : "",
                         data ? (size_t)sqlite3_column_bytes(rows->statement, column) : 0};
}
