#include "backend/sqlite/database.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/sqlite_open.h"

#include <fcntl.h>
#include <unistd.h>

#define MAGIC "SQLite format 3"
#define LOG_RETRY_PAUSE (50 * MILLISECOND)

/* Offsets in the file's header. */
enum {
    HEADER_READ_VERSION = 19,
    HEADER_CHANGE_COUNTER = 24,
    HEADER_USED = 28,
    VERSION_WAL = 2,
};

bool database_is_at(const char *path)
{
    char front[sizeof MAGIC];
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && pread(fd, front, sizeof front, 0) == sizeof front &&
           memcmp(front, MAGIC, sizeof front) == 0;
}

int database_fail(const struct database *database, const char *action, struct error *error)
{
    sqlite3 *const connection = database->connection;
    const char *const message = sqlite3_errmsg(connection);
    switch (sqlite3_errcode(connection) & 0xff) {
    case SQLITE_NOMEM:
        return error_no_memory(error);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        error_describe(error, ERROR_BUSY,
                       "cannot %s: another program has it locked; let it finish, or "
                       "stop it",
                       action);
        break;
    case SQLITE_FULL:
        return error_system(error, -ENOSPC, action, database->path);
    case SQLITE_READONLY:
        return error_system(error, -EROFS, action, database->path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN: {
        const int code = sqlite3_system_errno(connection);
        return error_system(error, code > 0 && code != EAGAIN ? -code : -EIO, action,
                            database->path);
    }
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        error_describe(error, ERROR_INVALID,
                       "cannot %s: %s; put a snapshot or a copy in its place, or try sqlite3's "
                       ".recover",
                       action, message);
        break;
    default:
        error_describe(error, ERROR_INVALID, "cannot %s: %s; check its tables with sqlite3", action,
                       message);
    }
    return error_in_file(error, database->path);
}

static int database_run(const struct database *database, const char *sql, const char *action,
                        struct error *error)
{
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : database_fail(database, action, error);
}

void statement_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(TAKE(*statement));
}

int database_ask(const struct database *database, const char *sql, int64_t *answer,
                 struct error *error)
{
    CLEANUP(statement_finalize) sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) != SQLITE_OK ||
        sqlite3_step(statement) != SQLITE_ROW)
        return database_fail(database, "read it", error);
    *answer = sqlite3_column_int64(statement, 0);
    return 0;
}

void database_set_patience(const struct database *database, int64_t patience)
{
    sqlite3_busy_timeout(database->connection, (int)(patience / MILLISECOND));
}

/* A log cannot be made in a read-only directory. But then no owner can be making one either. */
static bool cannot_have_log(const struct database *database)
{
    CLEANUP(pointer_free) char *log = path_printf("%s-wal", database->path);
    CLEANUP(pointer_free) char *parent = path_parent(database->path);
    return log && parent && database_header(database).has_log &&
           faccessat(AT_FDCWD, parent, W_OK, AT_EACCESS) < 0 &&
           io_stat(log, &(struct stat){0}) == -ENOENT;
}

static int connection_open(struct database *database, const char *path, enum database_access access,
                           struct error *error)
{
    static const enum sqlite_access modes[] = {[DATABASE_SHARED] = ACCESS_WRITE,
                                               [DATABASE_READ_ONLY] = ACCESS_READ,
                                               [DATABASE_FROZEN] = ACCESS_READ_WITHOUT_LOG,
                                               [DATABASE_SCRATCH] = ACCESS_WRITE};
    database_close(database);
    database->path = path;
    return sqlite_open(path, modes[access], &database->connection, &database->directory) ==
                   SQLITE_OK
               ? 0
               : database_fail(database, "open it", error);
}

int database_open(struct database *database, const char *path, enum database_access access,
                  struct error *error)
{
    if (connection_open(database, path, access, error) < 0 ||
        (access <= DATABASE_READ_ONLY && cannot_have_log(database) &&
         connection_open(database, path, DATABASE_FROZEN, error) < 0))
        return error->code;
    database_set_patience(database, DATABASE_PATIENCE);
    /*
     * The file may come from anywhere. EXTRA also syncs the removal of a rollback journal. FAST
     * does not zero freed pages, which would keep the owner waiting; a purge rebuilds the file
     * instead.
     */
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return database_run(database,
                        access == DATABASE_SCRATCH
                            ? "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"
                            : "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = FAST",
                        "read checkpoints from the database", error);
}

void database_close(struct database *database)
{
    for (size_t table = 0; table < COUNT_OF(database->queries); table++)
        for (size_t i = 0; i < QUERY_COUNT; i++)
            sqlite3_finalize(database->queries[table][i]);
    sqlite3_close(database->connection);
    fd_close(&database->directory);
    *database = DATABASE_NONE;
}

int transaction_begin(struct transaction *transaction, const struct database *database, bool writes,
                      struct error *error)
{
    transaction->database = database;
    return database_run(database, writes ? "BEGIN IMMEDIATE" : "BEGIN",
                        writes ? "write it" : "read it", error);
}

int transaction_commit(struct transaction *transaction, struct error *error)
{
    return database_run(transaction->database, "COMMIT", "write it", error);
}

void transaction_release(struct transaction *transaction)
{
    const struct database *const database = TAKE(transaction->database);
    if (database && !sqlite3_get_autocommit(database->connection))
        (void)sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
}

struct database_header database_header(const struct database *database)
{
    sqlite3_file *file = NULL;
    uint8_t bytes[HEADER_USED];
    if (sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file) !=
            SQLITE_OK ||
        !file->pMethods || file->pMethods->xRead(file, bytes, sizeof bytes, 0) != SQLITE_OK)
        return (struct database_header){0};
    struct database_header header = {.has_log = bytes[HEADER_READ_VERSION] == VERSION_WAL};
    for (size_t i = HEADER_CHANGE_COUNTER; i < HEADER_USED; i++)
        header.change_counter = header.change_counter << 8 | bytes[i];
    return header;
}

int database_empty_log(const struct database *database, struct error *error)
{
    /* The first does the copying, and takes no lock that a writer needs. */
    static const int modes[] = {SQLITE_CHECKPOINT_PASSIVE, SQLITE_CHECKPOINT_TRUNCATE};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (sqlite3_wal_checkpoint_v2(database->connection, "main", modes[i], NULL, NULL) !=
            SQLITE_OK)
            return database_fail(database, "empty its log", error);
    return 0;
}

int database_vacuum(const struct database *database, struct error *error)
{
    if (database_run(database, "VACUUM", "rebuild it", error) < 0)
        return error->code;
    /* SQLite would wait for readers with the write lock held, so the waiting is done here. */
    database_set_patience(database, 0);
    const int64_t deadline = clock_monotonic() + DATABASE_PATIENCE;
    struct error reason = {0};
    int result = 0;
    while ((result = database_empty_log(database, &reason)) == ERROR_BUSY &&
           clock_monotonic() < deadline)
        clock_sleep(LOG_RETRY_PAUSE);
    database_set_patience(database, DATABASE_PATIENCE);
    if (result < 0)
        *error = reason;
    return result;
}
