#include "backend/sqlite/queries.h"

size_t table_column_count(const struct database_table *table)
{
    size_t count = 0;
    while (table->columns[count])
        count++;
    return count;
}

static void filter_value_add(struct buffer *sql, const struct database_table *table)
{
    CLEANUP(buffer_release) struct buffer quoted = buffer_of(TEXT("'"));
    for (const char *at = table->filter_value; *at; at++)
        buffer_printf(&quoted, *at == '\'' ? "%c'" : "%c", *at);
    buffer_printf(sql, "%s'", buffer_string(&quoted));
    sql->failed |= quoted.failed;
}

static void select_add(struct buffer *sql, const struct database_table *table, size_t columns,
                       size_t matched)
{
    buffer_add_string(sql, "SELECT rowid");
    for (size_t i = 0; i < columns; i++)
        buffer_printf(sql, ", %s", table->columns[i]);
    buffer_printf(sql, " FROM %s WHERE 1", table->name);
    if (table->filter_column) {
        buffer_printf(sql, " AND %s = ", table->filter_column);
        filter_value_add(sql, table);
    }
    for (size_t i = 0; i < matched; i++)
        buffer_printf(sql, " AND %s = ?%zu", table->columns[i], i + 1);
}

static void insert_add(struct buffer *sql, const struct database_table *table, size_t count)
{
    buffer_printf(sql, "INSERT INTO %s (", table->name);
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s%s", i > 0 ? ", " : "", table->columns[i]);
    if (table->filter_column)
        buffer_printf(sql, ", %s", table->filter_column);
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s?%zu", i > 0 ? ", " : ") VALUES (", i + 1);
    if (table->filter_column) {
        buffer_add_string(sql, ", ");
        filter_value_add(sql, table);
    }
    buffer_add_byte(sql, ')');
}

void query_add(struct buffer *sql, enum query query, const struct database_table *table,
               size_t key_count)
{
    const size_t count = table_column_count(table), id = count + 1;
    switch (query) {
    case QUERY_LIST_ALL:
        /* In no order, so that an index of the keys is enough to answer it. */
        select_add(sql, table, key_count, 0);
        break;
    case QUERY_LIST_SLICE:
        select_add(sql, table, key_count, 0);
        buffer_printf(sql, " AND rowid > ?%zu ORDER BY rowid LIMIT %d", id, SLICE_ROWS);
        break;
    case QUERY_FETCH_BY_KEY:
        select_add(sql, table, count, key_count);
        break;
    case QUERY_FETCH_BY_ID:
        select_add(sql, table, count, key_count);
        buffer_printf(sql, " AND rowid = ?%zu", id);
        break;
    case QUERY_INSERT:
        insert_add(sql, table, count);
        break;
    case QUERY_UPDATE:
        buffer_printf(sql, "UPDATE %s SET ", table->name);
        for (size_t i = table->key_count; i < count; i++)
            buffer_printf(sql, "%s = ?%zu%s", table->columns[i], i + 1, i + 1 < count ? ", " : "");
        buffer_printf(sql, " WHERE rowid = ?%zu", id);
        break;
    default:
        buffer_printf(sql, "DELETE FROM %s WHERE rowid = ?%zu", table->name, id);
    }
}
