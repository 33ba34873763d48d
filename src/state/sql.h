/* Running statements on state.db. For the files of state/ only; failures are sticky. */
#pragma once

#include "model/name.h"
#include "state/state_db.h"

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
#define KEY_PARAMETERS(key) parameter_string((key).directory), parameter_string((key).name)

/* `sql` must be a literal, since statements are cached by its address. */
struct rows sql_query(struct state_db *db, const char *sql, const struct parameter *parameters);
/* For a statement that writes. Does nothing if the database is read-only. */
void sql_run(struct state_db *db, const char *sql, const struct parameter *parameters);
/* The first column of the first row, or 0. */
int64_t sql_number(struct state_db *db, const char *sql, const struct parameter *parameters);
/* The id of the last row that was inserted. */
int64_t sql_last_row(const struct state_db *db);

bool rows_next(struct rows *rows);
/* Valid until the next row. NULL reads as 0, "" and TEXT_NONE. */
bool rows_has(const struct rows *rows, int column);
int64_t rows_number(const struct rows *rows, int column);
uint64_t rows_hash(const struct rows *rows, int column);
const char *rows_string(const struct rows *rows, int column);
struct text rows_bytes(const struct rows *rows, int column);
/* From the columns `collection` and `name`, which must be the first two. */
struct entry_key rows_key(const struct rows *rows);
