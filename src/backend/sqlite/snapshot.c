#include "backend/sqlite/snapshot.h"

#include "backend/sqlite/commit.h"
#include "base/atomic_file.h"
#include "state/paths.h"

enum {
    /* Pages in the first steps of a backup that holds up the owner. */
    STEP_PAGES = 1024,
    STEP_PAGES_MAX = 1 << 28,
    RESTARTS_MAX = 4,
};

/*
 * With a log, one step reads a consistent state and holds up nobody. Without one the owner can only
 * write between steps, and each write starts the backup again. If the backup `must_end`, its steps
 * then grow. Otherwise it soon gives up, with SQLITE_BUSY.
 */
static int backup_run(sqlite3_backup *backup, bool has_log, bool must_end)
{
    int pages = has_log ? -1 : STEP_PAGES, status = SQLITE_OK;
    for (int done = 0, restarts = 0; (status = sqlite3_backup_step(backup, pages)) == SQLITE_OK;) {
        const int before = done;
        done = sqlite3_backup_pagecount(backup) - sqlite3_backup_remaining(backup);
        if (done > before)
            continue;
        if (!must_end && ++restarts > RESTARTS_MAX)
            return SQLITE_BUSY;
        if (must_end && pages < STEP_PAGES_MAX)
            pages *= 2;
    }
    return status;
}

static int copy_fill(const struct database *copy, const struct database *database, bool must_end,
                     struct error *error)
{
    sqlite3_backup *const backup =
        sqlite3_backup_init(copy->connection, "main", database->connection, "main");
    const int status =
        backup ? backup_run(backup, database_header(database).has_log, must_end) : SQLITE_ERROR;
    /* SQLite does not promise to report a backup that a lock has cut short. */
    const bool has_failed = sqlite3_backup_finish(backup) != SQLITE_OK;
    if (status == SQLITE_BUSY || status == SQLITE_LOCKED) {
        error_describe(error, ERROR_BUSY,
                       "cannot copy it: another program has it locked; let it finish, or stop it");
        return error_in_file(error, database->path);
    }
    return has_failed || status != SQLITE_DONE ? database_fail(copy, "copy the database", error)
                                               : 0;
}

int database_copy(const struct database *database, const char *path, struct error *error)
{
    CLEANUP(database_close) struct database copy = DATABASE_NONE;
    if (database_open(&copy, path, DATABASE_SCRATCH, error) < 0 ||
        copy_fill(&copy, database, true, error) < 0)
        return error->code;
    /* Opening it again takes it out of WAL mode, if the original's header put it there. */
    return database_open(&copy, path, DATABASE_SCRATCH, error);
}

int database_copy_for_reading(const struct database *database, struct database *copy,
                              struct error *error)
{
    int64_t pages = 0;
    if (database_header(database).has_log)
        return 0;
    if (database_ask(database, "PRAGMA page_count", &pages, error) < 0)
        return error->code;
    if (pages <= STEP_PAGES)
        return 0;
    /* For an empty path, SQLite makes a temporary file without a name. */
    if (database_open(copy, "", DATABASE_SCRATCH, error) < 0)
        return error->code;
    copy->path = "the temporary directory";
    return copy_fill(copy, database, false, error);
}

static int copy_change(const char *path, const struct format *format,
                       const struct changeset *changeset, struct error *error)
{
    CLEANUP(database_close) struct database copy = DATABASE_NONE;
    CLEANUP(transaction_release) struct transaction transaction = {0};
    if (database_open(&copy, path, DATABASE_SCRATCH, error) < 0 ||
        tables_detect(&copy, format, error) < 0 ||
        transaction_begin(&transaction, &copy, true, error) < 0)
        return error->code;
    for (int is_deleted = 1; is_deleted >= 0; is_deleted--)
        for (size_t i = 0; i < changeset->count; i++)
            if ((changeset->changes[i].after == NULL) == is_deleted &&
                database_apply(&copy, &changeset->changes[i], error) < 0)
                return error->code;
    return transaction_commit(&transaction, error);
}

int database_snapshot(const struct database *database, const struct changeset *changeset,
                      const char *path, const char *temporary, const struct stat *owner,
                      struct error *error)
{
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = atomic_file_begin(&file, temporary);
    if (result < 0)
        return error_system(error, result, "create it", temporary);
    if (database_copy(database, temporary, error) < 0 ||
        (changeset->count > 0 && copy_change(temporary, database->format, changeset, error) < 0))
        return error->code;
    state_hand_over(temporary, owner);
    result = atomic_file_commit(&file, path, false);
    return result < 0 ? error_system(error, result, "write it", path) : 0;
}
