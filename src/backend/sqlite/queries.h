/* The SQL for a table that a format describes. */
#pragma once

#include "backend/sqlite/database.h"

enum {
    /* Rows in one QUERY_LIST_SLICE. */
    SLICE_ROWS = 1000
};

size_t table_column_count(const struct database_table *table);
/*
 * `key_count` is that of the entries. A SELECT gives the rowid and then the columns: for a list,
 * only the key's. Parameter N stands for column N - 1, and the rowid is the one after them all.
 */
void query_add(struct buffer *sql, enum query query, const struct database_table *table,
               size_t key_count);
