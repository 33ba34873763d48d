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

struct stat;
struct state_db;

/*
 * A missing database is created, or stood in for by an empty one in memory when read-only.
 * Fails with ERROR_STATE_DAMAGED, or with ERROR_TOO_NEW if a later release wrote it.
 */
int state_db_open(const char *path, bool writable, struct state_db **db, struct error *error);
/* Accepts null, and nulls the variable. */
void state_db_close(struct state_db **db);
/* Renames a closed database, with its log, to PATH.LABEL-STAMP. `*moved` is that, to free. */
int state_db_set_aside(const char *path, const char *label, char **moved, struct error *error);
bool state_db_is_writable(const struct state_db *db);

/*
 * A reader sees the database as it was when opened, and keeps the writer from shortening its log.
 * From this call on it does so for one transaction at a time, and each sees the latest.
 */
void state_db_follow(struct state_db *db);

/* Runs before each durable transaction, which fails if it does. It may call state_db_rewrite. */
struct state_db_guard {
    int (*check)(void *context, struct error *error);
    void *context;
};

void state_db_set_guard(struct state_db *db, struct state_db_guard guard);
/* Turns a reader that was just opened into the writer of a copy in memory. */
int state_db_move_to_memory(struct state_db *db, struct error *error);
bool state_db_is_in_memory(const struct state_db *db);
/* Whether a writer's files are at their paths; and whether they have any name at all. */
bool state_db_is_in_place(const struct state_db *db);
bool state_db_is_linked(const struct state_db *db);
/*
 * Writes all that a writer holds to its path, durably, and goes on there. `store` is as for
 * state_hand_over. Another database at that path is set aside, and `*moved` says where.
 */
int state_db_rewrite(struct state_db *db, const struct stat *store, char **moved,
                     struct error *error);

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
/* Outside a transaction: moves the log into the database, unless another process is reading. */
int state_db_empty_log(struct state_db *db, struct error *error);

/*
 * A cursor. A table's `_select` function opens one, and its `_next` function reads a row, whose
 * strings last until the next call. One cursor of each kind may be open at a time.
 */
struct rows {
    struct state_db *db;
    struct sqlite3_stmt *statement;
};

void rows_close(struct rows *rows);
