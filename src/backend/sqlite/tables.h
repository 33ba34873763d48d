/*
 * Reading and writing the rows of entries, with queries made from a format's database_schema.
 *
 * A key is the cells of an entry's key columns, packed into one run of bytes.
 */
#pragma once

#include "backend/sqlite/database.h"

/*
 * Sets the database's format by its tables. `wanted` may be null. Otherwise it is ERROR_INVALID,
 * with the names of the tables.
 */
int tables_detect(struct database *database, const struct format *wanted, struct error *error);

void key_add(struct buffer *key, const struct database_schema *schema, const struct row *row);
/* The key that an entry would have as a new row. */
int key_add_for_entry(struct buffer *key, const struct database_schema *schema, struct text entry,
                      struct error *error);

/* Returns false without memory. */
typedef bool row_visitor(void *context, bool is_child, int64_t id, struct text key);

/*
 * Visits the rows of both tables, without reading their values. Where a reader would hold up the
 * owner it takes many short transactions, and so may miss what is changed meanwhile.
 */
int tables_list(struct database *database, row_visitor *visit, void *context, struct error *error);
/* Visits the rows of the entries' table whose id is greater than `last`. */
int tables_list_after(struct database *database, int64_t last, row_visitor *visit, void *context,
                      struct error *error);

/* Rising ids. Start from {0}. */
struct row_ids {
    int64_t *items;
    size_t count;
    size_t capacity;
};

/* All that the database holds under one key. Start from {0}. */
struct stored_rows {
    struct row_list versions; /* oldest first; more than one only if keys repeat */
    struct row_list children;
};

void stored_rows_release(struct stored_rows *stored);
/* Changes with any of their cells, but not with their ids. 0 if there is no version. */
uint64_t stored_rows_hash(const struct stored_rows *stored);
size_t stored_rows_size(const struct stored_rows *stored);
/*
 * Adds the entry that the rows stand for, and sets `*row` to the version that counts. If none can
 * be read, that is null, and the result is ERROR_INVALID unless there is none at all.
 */
int stored_rows_decode(const struct stored_rows *stored, const struct database_schema *schema,
                       struct buffer *out, const struct row **row, struct error *error);

/* The rest belong inside a transaction. */

/* Where keys repeat, `ids` says which rows to look at. If it is null, the table is searched. */
int tables_fetch(struct database *database, struct text key, const struct row_ids *ids,
                 struct stored_rows *stored, struct error *error);
/*
 * Makes the rows under the entry's key stand for it, and touches only those of `stored` that must
 * change. `*id` becomes that of the entry's row.
 */
int tables_put(struct database *database, const struct stored_rows *stored, struct text entry,
               int64_t *id, struct error *error);
/* Deletes them all. */
int tables_remove(struct database *database, const struct stored_rows *stored, struct error *error);
int tables_remove_version(struct database *database, const struct row *row, struct error *error);
