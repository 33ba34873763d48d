#include "backend/sqlite/snapshot.h"

#include "backend/sqlite/commit.h"
#include "base/atomic_file.h"
#include "state/paths.h"

enum {
    /* Pages in the first steps of a backup that holds up the owner. */
    STEP_PAGES = 1024,
    STEP_PAGES_MAX = 1 << 28,
};

/*
 * With a log, one step reads a consistent state and holds up nobody. Without one the owner can only
 * write between steps, and each write starts the backup again. The steps then grow, so that it
 * ends.
 */
static void backup_run(sqlite3_backup *backup, bool has_log)
{
    int pages = has_log ? -1 : STEP_PAGES;
    for (int done = 0; sqlite3_backup_step(backup, pages) == SQLITE_OK;) {
        const int before = done;
        done = sqlite3_backup_pagecount(backup) - sqlite3_backup_remaining(backup);
        if (done <= before && pages < STEP_PAGES_MAX)
            pages *= 2;
    }
}

int database_copy(const struct database *database, const char *path, struct error *error)
{
    CLEANUP(database_close) struct database copy = DATABASE_NONE;
    if (database_open(&copy, path, DATABASE_SCRATCH, error) < 0)
        return error->code;
    sqlite3_backup *const backup =
        sqlite3_backup_init(copy.connection, "main", database->connection, "main");
    if (backup)
        backup_run(backup, database_header(database).has_log);
    if (!backup || sqlite3_backup_finish(backup) != SQLITE_OK)
        return database_fail(&copy, "copy the database", error);
    /* Opening it again takes it out of WAL mode, if the original's header put it there. */
    return database_open(&copy, path, DATABASE_SCRATCH, error);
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
