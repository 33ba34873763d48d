/* Moving state.db as a whole: out of the way, into memory, or into a new file at its path. */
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
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    /* What the state's small files and a first save take, beside the database. */
    SPARE_ROOM = 128 << 10,
};

int state_db_set_aside(const char *path, const char *label, char **moved, struct error *error)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", "-suspect", ""};
    CLEANUP(pointer_free) char *aside = NULL;
    for (unsigned ordinal = 1; !aside || io_stat(aside, &(struct stat){0}) == 0; ordinal++) {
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
        connection_open_memory(db);
        pages_copy(db, on_disk);
        sqlite3_close(on_disk);
        if (connection_number(db, "PRAGMA user_version") < SCHEMA_VERSION)
            connection_run(db, SCHEMA_UPGRADE);
    }
    sharing_unlock(db->connection.file.fd);
    db->writable = true;
    return connection_take_failure(db, error);
}

/* So that attempts on a full disk do not take what little room there is, time after time. */
static void room_check(struct state_db *db)
{
    const uint64_t size = (uint64_t)connection_number(db, "PRAGMA page_count") *
                          (uint64_t)connection_number(db, "PRAGMA page_size");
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
        connection_open(db);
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
