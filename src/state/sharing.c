#include "state/sharing.h"

#include "base/clock.h"
#include "state/schema.h"
#include "state/vfs/gather.h"

#include <fcntl.h>
#include <stdio.h>

enum {
    CHECKPOINT_PAGES = 1000,
    /* Past this, readers that follow each other without a gap are made to leave one. */
    OVERDUE_PAGES = 4000,
};

enum {
    BYTE_READING,
    BYTE_ENTERING, /* the writer locks it to keep new readers out while it waits for the others */
};

#define OVERDUE_PATIENCE (50 * MILLISECOND)

/* Where there are no such locks, it is true. */
static bool bytes_lock(int fd, short type, off_t start, off_t size, int64_t patience)
{
    const int64_t deadline = clock_monotonic() + patience;
    const struct flock lock = {.l_type = type, .l_start = start, .l_len = size};
    while (fcntl(fd, F_OFD_SETLK, &lock) < 0 && (errno == EAGAIN || errno == EACCES)) {
        if (clock_monotonic() >= deadline)
            return false;
        clock_sleep(MILLISECOND / 2);
    }
    return true;
}

bool sharing_lock_to_read(int fd, int64_t patience)
{
    return bytes_lock(fd, F_RDLCK, BYTE_READING, 2, patience) &&
           bytes_lock(fd, F_UNLCK, BYTE_ENTERING, 1, 0);
}

bool sharing_lock_to_checkpoint(int fd, int64_t patience)
{
    if (bytes_lock(fd, F_WRLCK, BYTE_ENTERING, 1, patience) &&
        bytes_lock(fd, F_WRLCK, BYTE_READING, 1, patience))
        return true;
    sharing_unlock(fd);
    return false;
}

void sharing_unlock(int fd)
{
    (void)bytes_lock(fd, F_UNLCK, BYTE_READING, 2, 0);
}

static int log_length_note(void *context, sqlite3 *database, const char *name, int pages)
{
    (void)database;
    (void)name;
    ((struct state_db *)context)->log_pages = pages;
    return SQLITE_OK;
}

void sharing_start(struct state_db *db)
{
    db->log_pages = db->waited_pages = 0;
    sqlite3_wal_hook(db->connection.database, log_length_note, db);
}

void sharing_checkpoint_if_due(struct state_db *db)
{
    struct connection *const connection = &db->connection;
    if (db->log_pages < CHECKPOINT_PAGES)
        return;
    const bool waits = db->log_pages >= db->waited_pages + OVERDUE_PAGES;
    if (!sharing_lock_to_checkpoint(connection->file.fd, waits ? OVERDUE_PATIENCE : 0)) {
        db->waited_pages = waits ? db->log_pages : db->waited_pages;
        return;
    }
    db->waited_pages = 0;
    gather_begin(connection->database, GATHER_DATABASE);
    const int status = sqlite3_wal_checkpoint(connection->database, NULL);
    if (sqlite3_extended_errcode(connection->database) == SQLITE_IOERR_FSYNC)
        connection->must_restart_log = true;
    if (gather_end(connection->database, GATHER_DATABASE) == SQLITE_OK && status == SQLITE_OK) {
        /* The next write starts the log over, so one is made while readers are still out. */
        char write[32];
        (void)snprintf(write, sizeof write, "PRAGMA user_version = %d", SCHEMA_VERSION);
        connection_run(db, write);
        (void)connection_take_failure(db, &(struct error){0});
    }
    sharing_unlock(connection->file.fd);
}
