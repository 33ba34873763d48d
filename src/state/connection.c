/* Connecting to state.db, telling damage from other failures, and writing the database anew. */
#include "state/connection.h"

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "state/schema.h"
#include "state/sharing.h"
#include "state/sqlite_open.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    /* A larger database is checked only after a statement has met damage in it. */
    ALWAYS_CHECKED_SIZE = 8 << 20,
    /* What the state's small files and a first save take, beside the database. */
    SPARE_ROOM = 128 << 10,
};

/* Small pages, since a save writes one in each of some seven trees, and syncs them. */
#define SET_PAGE_SIZE "PRAGMA page_size = 2048;" SET_AUTO_VACUUM
#define CHECKPOINT_PATIENCE (30 * SECOND)
#define CLOSING_PATIENCE (100 * MILLISECOND)

static char *damage_mark_path(const char *path)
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

/* Unless it `checkpoints`, it leaves the files as they are. */
static void connection_close(struct connection *connection, bool checkpoints)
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

static struct file_sighting file_sight(const char *path)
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

/* An empty database, in place of any that is connected. */
static void connect_memory(struct state_db *db)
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
        connect_memory(db);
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

/* Not through the cache, since the connection may yet be replaced. */
static int64_t number_once(struct state_db *db, const char *sql)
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

static bool file_exists(const char *path)
{
    return path && io_stat(path, &(struct stat){0}) == 0;
}

static void integrity_check(struct state_db *db)
{
    CLEANUP(pointer_free) char *mark = damage_mark_path(db->path);
    const bool is_suspect = file_exists(mark);
    if (!is_suspect && file_sight(db->path).size > ALWAYS_CHECKED_SIZE)
        return;
    if (!number_once(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)"))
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

static void connect_and_check(struct state_db *db)
{
    if (db->writable)
        connect_writer(db);
    else
        connect_reader(db);
    if (db->connection.is_in_memory)
        return;
    const int64_t version = number_once(db, "PRAGMA user_version");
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
        connect_memory(db);
    }
    if (!db->writable)
        return;
    held_file_set(&db->connection.log, open(db->log_path, O_PATH | O_CLOEXEC), db->log_path);
    /* A version's state comes from an enum, and checking it builds a table for each statement. */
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
        connect_and_check(db);
        if (connection->file.fd < 0 || held_file_is_at(&connection->file, db->path))
            break;
    }
    if (db->failure.code == ERROR_STATE_DAMAGED || db->failure.code == -EACCES) {
        db->failure.code = 0;
        connect_memory(db);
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
    connect_and_check(made);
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

int state_db_set_aside(const char *path, const char *label, char **moved, struct error *error)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", "-suspect", ""};
    CLEANUP(pointer_free) char *aside = NULL;
    for (unsigned ordinal = 1; !aside || file_exists(aside); ordinal++) {
        const struct time_text stamp = time_stamp(clock_now(), ordinal);
        free(aside);
        aside = path_printf("%s.%s-%s", path, label, stamp.string);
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

/* Replaces all that `db` is connected to, in one transaction. */
static void pages_copy(struct state_db *db, sqlite3 *from)
{
    sqlite3 *const to = db->connection.database;
    if (db->failure.code < 0)
        return;
    sqlite3_backup *const backup = sqlite3_backup_init(to, "main", from, "main");
    const int status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
    sqlite3_backup_finish(backup);
    connection_check(db, status);
}

int state_db_move_to_memory(struct state_db *db, struct error *error)
{
    assert(!db->writable && db->connection.statements.count == 0);
    if (!db->connection.is_in_memory) {
        sqlite3 *const on_disk = TAKE(db->connection.database);
        connect_memory(db);
        pages_copy(db, on_disk);
        sqlite3_close(on_disk);
        if (number_once(db, "PRAGMA user_version") < SCHEMA_VERSION)
            connection_run(db, SCHEMA_UPGRADE);
    }
    sharing_unlock(db->connection.file.fd);
    db->writable = true;
    return connection_take_failure(db, error);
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

/* So that attempts on a full disk do not take what little room there is, time after time. */
static void room_check(struct state_db *db)
{
    const uint64_t size = (uint64_t)number_once(db, "PRAGMA page_count") *
                          (uint64_t)number_once(db, "PRAGMA page_size");
    struct statvfs volume;
    if (db->failure.code == 0 && statvfs(db->path, &volume) == 0 && volume.f_blocks > 0 &&
        (geteuid() == 0 ? volume.f_bfree : volume.f_bavail) * volume.f_frsize < size + SPARE_ROOM)
        error_system(&db->failure, -ENOSPC, "write it", db->path);
}

/* Makes way for a new file at the path. Another's database is set aside, with its log. */
static void path_clear(struct state_db *db, const struct connection *old, char **moved)
{
    const bool is_foreign = !held_file_is_at(&old->file, db->path) && file_sight(db->path).size > 0;
    const int result =
        !is_foreign || held_file_is_at(&old->log, db->log_path) ? io_unlink(db->log_path) : 0;
    if (result < 0 && result != -ENOENT)
        error_system(&db->failure, result, "remove it", db->log_path);
    else if (is_foreign)
        (void)state_db_set_aside(db->path, "replaced", moved, &db->failure);
}

/* Puts a copy of `old` at the path, by a rename. */
static void file_replace(struct state_db *db, const struct connection *old,
                         const struct stat *store, char **moved)
{
    CLEANUP(pointer_free) char *temporary = path_printf("%s.new", db->path);
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = temporary ? atomic_file_begin(&file, temporary) : -ENOMEM;
    if (result == 0) {
        struct connection *const copy = &db->connection;
        state_hand_over(temporary, store);
        connection_check(db,
                         sqlite_open(temporary, ACCESS_WRITE, &copy->database, &copy->directory));
        connection_run(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF;"
                           "PRAGMA synchronous = OFF");
        pages_copy(db, old->database);
        if (old->is_in_memory)
            connection_run(db, "PRAGMA journal_mode = WAL");
        connection_close(copy, true);
    }
    if (result == 0 && db->failure.code == 0)
        path_clear(db, old, moved);
    if (result == 0 && db->failure.code == 0)
        result = atomic_file_commit(&file, db->path, true);
    if (result < 0)
        error_system(&db->failure, result, "write it", db->path);
}

int state_db_rewrite(struct state_db *db, const struct stat *store, char **moved,
                     struct error *error)
{
    assert(db->writable && !db->in_transaction);
    room_check(db);
    if (db->failure.code < 0)
        return connection_take_failure(db, error);
    struct connection old = db->connection;
    db->connection = CONNECTION_NONE;
    /* The files that it was read from must stay valid throughout, which takes a transaction. */
    const bool updates = old.is_in_memory && held_file_is_at(&old.file, db->path);
    if (updates) {
        /* Closing a descriptor of the file later would drop SQLite's lock on it. */
        const int path_only = open(db->path, O_PATH | O_CLOEXEC);
        held_file_set(&old.file, path_only, db->path);
    } else {
        file_replace(db, &old, store, moved);
    }
    if (db->failure.code == 0)
        connect_and_check(db);
    if (updates)
        pages_copy(db, old.database);
    if (db->failure.code < 0) {
        connection_close(&db->connection, false);
        db->connection = old;
    } else {
        connection_close(&old, false);
    }
    return connection_take_failure(db, error);
}
