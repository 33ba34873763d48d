/*
 * state.db, the SQLite database beside the store: opening it, and its transactions. Its tables are
 * in schema.c, and each has a header in this directory.
 *
 *     state_db_begin, any functions of those headers, state_db_end
 *
 * Errors are sticky: after one, writes do nothing and reads find nothing, until state_db_end
 * reports it. One thread at a time. A read-only database ignores writes and creates no file.
 */
#pragma once

#include "base/error.h"

struct state_db;

/*
 * A missing database is created, or stood in for by an empty one in memory when read-only.
 * Fails with ERROR_STATE_DAMAGED, or with ERROR_TOO_NEW if a later release wrote it.
 */
int state_db_open(const char *path, bool writable, struct state_db **db, struct error *error);
/* Accepts null, and nulls the variable. */
void state_db_close(struct state_db **db);
/* Renames a closed database and its log out of the way. `*moved` is the new path, to free. */
int state_db_set_aside(const char *path, char **moved, struct error *error);
bool state_db_is_writable(const struct state_db *db);

enum state_db_mode {
    STATE_DB_READ,
    STATE_DB_LAZY,    /* survives the process, and a power cut once a durable one has followed */
    STATE_DB_DURABLE, /* on the disk when state_db_end returns */
};

void state_db_begin(struct state_db *db, enum state_db_mode mode);
/* Commits, or rolls back and says why. */
int state_db_end(struct state_db *db, struct error *error);
/* These make the transaction fail for a reason of the caller's. */
void state_db_fail(struct state_db *db, const struct error *error);
void state_db_fail_no_memory(struct state_db *db);
/* Outside a transaction: rewrites the database, leaving no trace of deleted text in any file. */
int state_db_compact(struct state_db *db, struct error *error);

/*
 * A cursor. A table's `_select` function opens one, and its `_next` function reads a row, whose
 * strings last until the next call. One cursor of each kind may be open at a time.
 */
struct rows {
    struct state_db *db;
    struct sqlite3_stmt *statement;
};

void rows_close(struct rows *rows);
