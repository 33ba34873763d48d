/*
 * state.db: the SQLite database beside the store. ledger.c has the schema.
 *
 * Errors are sticky. Run any number of statements, then learn of the first failure from
 * state_db_end. One thread at a time. A read-only ledger ignores writes and creates no file.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sqlite3.h>

struct state_db;

/*
 * A missing database is created, or stood in for by an empty one in memory when read-only.
 * Fails with ERROR_STATE_DAMAGED if it is damaged, and ERROR_TOO_NEW if a later release wrote it.
 */
int state_db_open(const char *path, bool writable, struct state_db **ledger, struct error *error);
/* Accepts null, and nulls the variable. */
void state_db_close(struct state_db **ledger);
/* Renames a closed database and its log out of the way. `*moved` is the new path, to free. */
int state_db_set_aside(const char *path, char **moved, struct error *error);

enum state_db_mode {
    STATE_DB_READ,
    STATE_DB_LAZY,    /* survives the process, and a power cut once a durable one has followed */
    STATE_DB_DURABLE, /* on the disk when state_db_end returns */
};

void state_db_begin(struct state_db *ledger, enum state_db_mode mode);
/* Commits, or rolls back and says why. */
int state_db_end(struct state_db *ledger, struct error *error);
/* Makes the transaction fail for a reason of the caller's. */
void state_db_fail(struct state_db *ledger, const struct error *error);
/* Outside a transaction: rewrites the database, leaving no trace of deleted text in any file. */
int state_db_compact(struct state_db *ledger, struct error *error);

/* A statement's parameter. Bytes are borrowed until the statement is done. */
struct parameter {
    int type;
    int64_t number;
    struct text bytes;
};

struct parameter parameter_number(int64_t number);
struct parameter parameter_hash(uint64_t hash);
/* These two give NULL for null. */
struct parameter parameter_string(const char *string);
struct parameter parameter_bytes(struct text bytes);

/* A list of parameters, for the functions below; null stands for none. */
#define PARAMETERS(...) ((const struct parameter[]){__VA_ARGS__, {0}})

/* `sql` must be a literal: statements are cached by its address. */
void state_db_run(struct state_db *ledger, const char *sql, const struct parameter *parameters);
/* The id of the last row that state_db_run inserted. */
int64_t state_db_last_row(const struct state_db *ledger);
/* The first column of the first row, or 0. */
int64_t state_db_number(struct state_db *ledger, const char *sql,
                        const struct parameter *parameters);

/* CLEANUP(rows_close) struct rows rows = state_db_query(...); while (rows_next(&rows)) ... */
struct rows {
    struct state_db *ledger;
    sqlite3_stmt *statement;
};

struct rows state_db_query(struct state_db *ledger, const char *sql,
                           const struct parameter *parameters);
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);
/* Valid until the next row. NULL reads as 0, "" and TEXT_NONE. */
bool rows_has(const struct rows *rows, int column);
int64_t rows_number(const struct rows *rows, int column);
uint64_t rows_hash(const struct rows *rows, int column);
const char *rows_string(const struct rows *rows, int column);
struct text rows_bytes(const struct rows *rows, int column);
