/* Connecting to state.db as its writer or as a reader, and checking what is found there. */
#include "state/connection.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/schema.h"
#include "state/sharing.h"
#include "state/sqlite_open.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A larger database is checked only after a statement has met damage in it. */
    ALWAYS_CHECKED_SIZE = 8 << 20,
};

/* Small pages, since a save writes one in each of some seven trees, and syncs them. */
#define SET_PAGE_SIZE "PRAGMA page_size = 2048;" SET_AUTO_VACUUM
#define CHECKPOINT_PATIENCE (30 * SECOND)
#define CLOSING_PATIENCE (100 * MILLISECOND)

void connection_close(struct connection *connection, bool checkpoints)
{
    size_t cursor = 0;
    for (struct statement *statement; (statement = map_next(&connection->statements, &cursor));) {
        sqlite3_finalize(statement->prepared);
        free(statement);
    }
    map_release(&connection->statements);
    if (connection->database &&
        !(checkpoints && sharing_lock_to_checkpoint(connection->file.fd, CLOSING_PATIENCE)))
        sqlite3_db_config(connection->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(connection->database);
    held_file_release(&connection->file);
    held_file_release(&connection->log);
    fd_close(&connection->directory);
    *connection = CONNECTION_NONE;
}

struct file_sighting file_sight(const char *path)
{
    struct stat status = {0};
    (void)stat(path, &status);
    return (struct file_sighting){status.st_ino, (uint64_t)status.st_size,
                                  time_from_timespec(status.st_ctim)};
}

/* File times advance by ticks of the kernel's clock, and on some filesystems by whole seconds. */
static bool sighting_is_sure(struct file_sighting sighting)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return llabs(time_from_timespec(now) - sighting.changed) >
           (sighting.changed % SECOND == 0 ? 2 * SECOND : 20 * MILLISECOND);
}

static bool sighting_holds(struct file_sighting sighting, const char *path)
{
    const struct file_sighting now = file_sight(path);
    return now.inode == sighting.inode && now.size == sighting.size &&
           now.changed == sighting.changed;
}

static void reader_lock(struct state_db *db)
{
    if (sharing_lock_to_read(db->connection.file.fd, CHECKPOINT_PATIENCE))
        return;
    error_describe(&db->failure, -EBUSY, "its writer has stopped halfway; let that process go on");
    error_in_file(&db->failure, db->path);
}

void connection_open_memory(struct state_db *db)
{
    struct connection *const connection = &db->connection;
    sqlite3_close(TAKE(connection->database));
    connection->is_in_memory = true;
    connection_check(db, sqlite3_open(":memory:", &connection->database));
    connection_run(db, SET_PAGE_SIZE);
    connection_run(db, SCHEMA_1);
    connection_run(db, SCHEMA_UPGRADE);
}

/* Without SQLite's locks and with the log's index on the heap, a reader touches no file. */
static void connect_reader(struct state_db *db)
{
    struct connection *const connection = &db->connection;
    const int fd = io_open(db->path, O_RDONLY | O_NONBLOCK, 0);
    if (fd == -ENOENT) {
        connection->sighted[1] = file_sight(db->log_path);
        connection->is_sighting_sure = true;
        connection_open_memory(db);
        return;
    }
    if (fd < 0) {
        error_system(&db->failure, fd, "open it", db->path);
        return;
    }
    held_file_set(&connection->file, fd, db->path);
    reader_lock(db);
    connection->sighted[0] = file_sight(db->path);
    connection->sighted[1] = file_sight(db->log_path);
    connection->is_sighting_sure =
        sighting_is_sure(connection->sighted[0]) && sighting_is_sure(connection->sighted[1]);
    const bool lacks_log = io_stat(db->log_path, &(struct stat){0}) == -ENOENT;
    connection_check(db, sqlite_open(db->path,
                                     lacks_log ? ACCESS_READ_WITHOUT_LOG : ACCESS_READ_WITH_LOG,
                                     &connection->database, &connection->directory));
    if (connection->database)
        sqlite3_db_config(connection->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    connection_run(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
}

static void connect_writer(struct state_db *db)
{
    struct connection *const connection = &db->connection;
    /* SQLite would create it readable by all, and gives its log the same mode. */
    const int fd = io_open(db->path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (fd < 0) {
        error_system(&db->failure, fd, "open it", db->path);
        return;
    }
    held_file_set(&connection->file, fd, db->path);
    if (connection_check(db, sqlite_open(db->path, ACCESS_WRITE_ALONE, &connection->database,
                                         &connection->directory)))
        sharing_start(db);
    /* Exclusive locking keeps the log's index off the disk, where a full one would mean SIGBUS. */
    connection_run(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
                       "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                       "PRAGMA journal_size_limit = 8388608");
}

int64_t connection_number(struct state_db *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    int64_t number = 0;
    if (db->failure.code == 0 &&
        connection_check(db,
                         sqlite3_prepare_v2(db->connection.database, sql, -1, &statement, NULL)) &&
        connection_check(db, sqlite3_step(statement)))
        number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return number;
}

static void integrity_check(struct state_db *db)
{
    CLEANUP(pointer_free) char *mark = damage_mark_path(db->path);
    const bool is_suspect = mark && io_stat(mark, &(struct stat){0}) == 0;
    if (!is_suspect && file_sight(db->path).size > ALWAYS_CHECKED_SIZE)
        return;
    if (!connection_number(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)"))
        connection_check(db, SQLITE_CORRUPT);
    else if (is_suspect && db->writable)
        (void)io_unlink(mark);
}

static void schema_upgrade(struct state_db *db)
{
    connection_run(db, db->writable ? SCHEMA_UPGRADE : SCHEMA_STAND_INS);
    /* Until this has been done, here or by state_db_compact, the file only cannot shrink. */
    if (db->writable && db->failure.code == 0 && file_sight(db->path).size <= ALWAYS_CHECKED_SIZE) {
        connection_run(db, SET_AUTO_VACUUM "VACUUM");
        db->failure.code = 0;
    }
}

void connection_open(struct state_db *db)
{
    if (db->writable)
        connect_writer(db);
    else
        connect_reader(db);
    if (db->connection.is_in_memory)
        return;
    const int64_t version = connection_number(db, "PRAGMA user_version");
    if (db->failure.code < 0)
        return;
    if (version > SCHEMA_VERSION) {
        error_describe(
            &db->failure, ERROR_TOO_NEW,
            "its schema is version %lld, and this entryfs knows only %d; upgrade entryfs",
            (long long)version, SCHEMA_VERSION);
        error_in_file(&db->failure, db->path);
    } else if (version > 0) {
        if (!db->follows)
            integrity_check(db);
        if (version < SCHEMA_VERSION)
            schema_upgrade(db);
    } else if (db->writable) {
        connection_run(db, SET_PAGE_SIZE "PRAGMA journal_mode = WAL");
        connection_run(db, SCHEMA_1);
        connection_run(db, SCHEMA_UPGRADE);
    } else {
        connection_open_memory(db);
    }
    if (!db->writable)
        return;
    held_file_set(&db->connection.log, open(db->log_path, O_PATH | O_CLOEXEC), db->log_path);
    /* No statement can break a CHECK, and that of a version's state builds a table each time. */
    connection_run(db, "PRAGMA ignore_check_constraints = ON");
}

void connection_refresh(struct state_db *db)
{
    struct connection *const connection = &db->connection;
    db->has_snapshot = true;
    reader_lock(db);
    if (db->failure.code < 0 ||
        (connection->is_sighting_sure && sighting_holds(connection->sighted[0], db->path) &&
         sighting_holds(connection->sighted[1], db->log_path)))
        return;
    /* The files may be removed or written anew while it connects. */
    for (int tries = 0; tries < 3; tries++) {
        db->failure.code = 0;
        connection_close(connection, false);
        connection_open(db);
        if (connection->file.fd < 0 || held_file_is_at(&connection->file, db->path))
            break;
    }
    if (db->failure.code == ERROR_STATE_DAMAGED || db->failure.code == -EACCES) {
        db->failure.code = 0;
        connection_open_memory(db);
    }
    connection->is_sighting_sure &= db->failure.code == 0;
}

static int open_once(const char *path, bool writable, struct state_db **db, struct error *error)
{
    CLEANUP(state_db_close) struct state_db *made = malloc(sizeof *made);
    if (made)
        *made = (struct state_db){.path = strdup(path),
                                  .log_path = path_printf("%s-wal", path),
                                  .writable = writable,
                                  .connection = CONNECTION_NONE};
    if (!made || !made->path || !made->log_path)
        return error_no_memory(error);
    connection_open(made);
    const int result = connection_take_failure(made, error);
    /* A damaged database is evidence: closing it must not fold the log in and delete that. */
    if (result < 0)
        connection_close(&made->connection, false);
    else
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
    connection_close(&closed->connection, closed->writable && !closed->connection.is_in_memory);
    pending_release(&closed->pending);
    free(closed->path);
    free(closed->log_path);
    free(closed);
}

bool state_db_is_in_memory(const struct state_db *db)
{
    return db->connection.is_in_memory;
}

bool state_db_is_in_place(const struct state_db *db)
{
    return held_file_is_at(&db->connection.log, db->log_path) &&
           held_file_is_at(&db->connection.file, db->path);
}

bool state_db_is_linked(const struct state_db *db)
{
    return held_file_is_linked(&db->connection.log) && held_file_is_linked(&db->connection.file);
}
