#include "backend/sqlite/tables.h"

#include "backend/sqlite/queries.h"
#include "base/map.h"

#include <stdlib.h>

enum {
    TABLE_NAMES_SHOWN = 12
};

static const struct database_table *table_of(const struct database *database, bool is_child)
{
    const struct database_schema *const schema = database->format->database;
    return is_child ? &schema->children : &schema->entries;
}

/* A prepared query in use. Releasing it resets it, which lets go of the database. */
struct cursor {
    sqlite3_stmt *statement;
    int id_parameter;
    int status; /* SQLite's first failure, or 0 */
};

static void cursor_release(struct cursor *cursor)
{
    if (!cursor->statement)
        return;
    sqlite3_reset(cursor->statement);
    sqlite3_clear_bindings(cursor->statement);
}

static struct cursor cursor_open(struct database *database, bool is_child, enum query query)
{
    const struct database_table *const table = table_of(database, is_child);
    sqlite3_stmt **const statement = &database->queries[is_child][query];
    int status = SQLITE_OK;
    if (!*statement) {
        CLEANUP(buffer_release) struct buffer sql = {0};
        query_add(&sql, query, table, table_of(database, false)->key_count);
        const char *const string = buffer_string(&sql);
        status = sql.failed ? SQLITE_NOMEM
                            : sqlite3_prepare_v2(database->connection, string, -1, statement, NULL);
    }
    return (struct cursor){*statement, (int)table_column_count(table) + 1, status};
}

static void cursor_bind_id(struct cursor *cursor, int64_t id)
{
    if (cursor->status == SQLITE_OK)
        cursor->status = sqlite3_bind_int64(cursor->statement, cursor->id_parameter, id);
}

/* The bytes must outlast the cursor. */
static void cursor_bind(struct cursor *cursor, size_t column, enum cell_type type,
                        struct text bytes)
{
    sqlite3_stmt *const statement = cursor->statement;
    const int parameter = (int)column + 1;
    char digits[24] = "";
    if (cursor->status != SQLITE_OK || type == CELL_NULL)
        return;
    if (type == CELL_INTEGER) {
        memcpy(digits, bytes.data, bytes.size < sizeof digits ? bytes.size : sizeof digits - 1);
        cursor->status = sqlite3_bind_int64(statement, parameter, strtoll(digits, NULL, 10));
    } else if (type == CELL_TEXT) {
        cursor->status = sqlite3_bind_text64(statement, parameter, bytes.data, bytes.size,
                                             SQLITE_STATIC, SQLITE_UTF8);
    } else {
        cursor->status =
            sqlite3_bind_blob64(statement, parameter, bytes.data, bytes.size, SQLITE_STATIC);
    }
}

static bool cursor_next(struct cursor *cursor)
{
    const int status = cursor->status ? cursor->status : sqlite3_step(cursor->statement);
    cursor->status = status == SQLITE_ROW || status == SQLITE_DONE ? SQLITE_OK : status;
    return status == SQLITE_ROW;
}

static int cursor_result(const struct cursor *cursor, const struct database *database,
                         const char *action, struct error *error)
{
    if (cursor->status == SQLITE_NOMEM)
        return error_no_memory(error);
    return cursor->status == SQLITE_OK ? 0 : database_fail(database, action, error);
}

/* Fills in a row that is empty, or whose cells are to be reused. */
static void cursor_read(struct cursor *cursor, struct row *row)
{
    sqlite3_stmt *const statement = cursor->statement;
    row->id = sqlite3_column_int64(statement, 0);
    for (int column = 1; column < sqlite3_column_count(statement); column++) {
        struct cell *const cell = &row->cells[column - 1];
        const int type = sqlite3_column_type(statement, column);
        cell->type = type == SQLITE_NULL      ? CELL_NULL
                     : type == SQLITE_INTEGER ? CELL_INTEGER
                     : type == SQLITE_BLOB    ? CELL_BLOB
                                              : CELL_TEXT;
        const char *const bytes = type == SQLITE_BLOB
                                      ? sqlite3_column_blob(statement, column)
                                      : (const char *)sqlite3_column_text(statement, column);
        cell->bytes.size = 0;
        if (bytes)
            buffer_add(&cell->bytes,
                       (struct text){bytes, (size_t)sqlite3_column_bytes(statement, column)});
        if (cell->bytes.failed ||
            (!bytes && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM))
            cursor->status = SQLITE_NOMEM;
    }
}

/* ---- Detection ---- */

/* Returns 0 if the tables or columns are not there, and then adds SQLite's reason. */
static int format_fits(struct database *database, const struct format *format,
                       struct buffer *reasons, struct error *error)
{
    database->format = format;
    for (int is_child = 0; is_child <= (format->database->children.name != NULL); is_child++) {
        CLEANUP(cursor_release)
        struct cursor cursor = cursor_open(database, is_child, QUERY_FETCH_BY_KEY);
        if (cursor.status == SQLITE_ERROR) {
            buffer_printf(reasons, "%s%s's (%s)", reasons->size > 0 ? " or " : "", format->name,
                          sqlite3_errmsg(database->connection));
            statement_finalize(&database->queries[0][QUERY_FETCH_BY_KEY]);
            return 0;
        }
        if (cursor_result(&cursor, database, "read it", error) < 0)
            return error->code;
    }
    return 1;
}

static void table_names_add(const struct database *database, struct buffer *out)
{
    CLEANUP(statement_finalize) sqlite3_stmt *names = NULL;
    sqlite3_prepare_v2(database->connection,
                       "SELECT name FROM sqlite_master WHERE type = 'table'"
                       " AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name",
                       -1, &names, NULL);
    int count = 0;
    for (; count <= TABLE_NAMES_SHOWN && sqlite3_step(names) == SQLITE_ROW; count++)
        buffer_printf(out, "%s%.30s", count > 0 ? ", " : "its tables are ",
                      count < TABLE_NAMES_SHOWN ? (const char *)sqlite3_column_text(names, 0)
                                                : "...");
    buffer_add_string(out, count > 0 ? "" : "it has no tables");
}

int tables_detect(struct database *database, const struct format *wanted, struct error *error)
{
    if (wanted && !wanted->database) {
        error_describe(error, ERROR_INVALID,
                       "the file is a SQLite database, which the format %s is not; leave out -o "
                       "format=",
                       wanted->name);
        return error_in_file(error, database->path);
    }
    CLEANUP(buffer_release) struct buffer reasons = {0}, names = {0};
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));) {
        const int fits = format->database && (!wanted || wanted == format)
                             ? format_fits(database, format, &reasons, error)
                             : 0;
        if (fits != 0)
            return fits < 0 ? fits : 0;
    }
    table_names_add(database, &names);
    error_describe(error, ERROR_INVALID,
                   "cannot read checkpoints from the database: this SQLite file is not %s, and %s; "
                   "check that it is the store",
                   buffer_string(&reasons), buffer_string(&names));
    return error_in_file(error, database->path);
}

/* ---- Keys ---- */

/* What precedes each cell's bytes in a key. */
struct key_part {
    uint32_t type;
    uint32_t size;
};

static void cells_pack(struct buffer *out, const struct row *row, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct key_part part = {row->cells[i].type, (uint32_t)row->cells[i].bytes.size};
        buffer_add(out, MAP_KEY(part));
        buffer_add(out, cell_text(&row->cells[i]));
    }
}

void key_add(struct buffer *key, const struct database_schema *schema, const struct row *row)
{
    cells_pack(key, row, schema->entries.key_count);
}

int key_add_for_entry(struct buffer *key, const struct database_schema *schema, struct text entry,
                      struct error *error)
{
    CLEANUP(row_release) struct row row = {0};
    CLEANUP(row_list_release) struct row_list children = {0};
    if (schema->to_rows(&row, &children, entry, (struct entry_rows){0}, error) < 0)
        return error->code;
    key_add(key, schema, &row);
    return key->failed || row_has_failed(&row) ? error_no_memory(error) : 0;
}

static void cursor_bind_key(struct cursor *cursor, struct text key)
{
    for (size_t column = 0; key.size > 0; column++) {
        struct key_part part;
        memcpy(&part, key.data, sizeof part);
        const struct text bytes = {key.data + sizeof part, part.size};
        cursor_bind(cursor, column, part.type, bytes);
        key = text_between(text_end(bytes), text_end(key));
    }
}

/* ---- Listing ---- */

struct listing {
    struct database *database;
    row_visitor *visit;
    void *context;
};

/* Runs one query. Returns how many rows it gave, and moves `*last` on to the last one's id. */
static int list_run(const struct listing *listing, bool is_child, enum query query, int64_t *last,
                    struct error *error)
{
    CLEANUP(cursor_release) struct cursor cursor = cursor_open(listing->database, is_child, query);
    CLEANUP(row_release) struct row row = {0};
    CLEANUP(buffer_release) struct buffer key = {0};
    if (query == QUERY_LIST_SLICE)
        cursor_bind_id(&cursor, *last);
    int count = 0;
    for (; cursor_next(&cursor); count += count < SLICE_ROWS) {
        cursor_read(&cursor, &row);
        key.size = 0;
        key_add(&key, listing->database->format->database, &row);
        *last = row.id;
        if (cursor.status || key.failed ||
            !listing->visit(listing->context, is_child, row.id, buffer_text(&key)))
            return error_no_memory(error);
    }
    return cursor_result(&cursor, listing->database, "read it", error) < 0 ? error->code : count;
}

static int slices_run(const struct listing *listing, bool is_child, int64_t last,
                      struct error *error)
{
    int count = SLICE_ROWS;
    while (count == SLICE_ROWS)
        count = list_run(listing, is_child, QUERY_LIST_SLICE, &last, error);
    return count < 0 ? count : 0;
}

int tables_list(struct database *database, row_visitor *visit, void *context, struct error *error)
{
    const struct listing listing = {database, visit, context};
    const struct database_schema *const schema = database->format->database;
    const bool is_whole = database_header(database).has_log && !schema->keys_repeat;
    for (int is_child = 0; is_child <= (schema->children.name != NULL); is_child++)
        if ((is_whole ? list_run(&listing, is_child, QUERY_LIST_ALL, &(int64_t){0}, error)
                      : slices_run(&listing, is_child, INT64_MIN, error)) < 0)
            return error->code;
    return 0;
}

int tables_list_after(struct database *database, int64_t last, row_visitor *visit, void *context,
                      struct error *error)
{
    return slices_run(&(struct listing){database, visit, context}, false, last, error);
}

/* ---- Reading ---- */

void stored_rows_release(struct stored_rows *stored)
{
    row_list_release(&stored->versions);
    row_list_release(&stored->children);
}

static uint64_t row_hash(const struct row *row, uint64_t seed)
{
    uint64_t parts[2 * COLUMNS_MAX + 1] = {seed};
    for (size_t i = 0; i < COLUMNS_MAX; i++) {
        parts[2 * i + 1] = row->cells[i].type;
        parts[2 * i + 2] = text_hash(buffer_text(&row->cells[i].bytes));
    }
    return text_hash(MAP_KEY(parts));
}

uint64_t stored_rows_hash(const struct stored_rows *stored)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stored->children.count; i++)
        hash += row_hash(&stored->children.items[i], 0);
    for (size_t i = 0; i < stored->versions.count; i++)
        hash = row_hash(&stored->versions.items[i], hash);
    return stored->versions.count > 0 ? hash | 1 : 0;
}

static size_t list_size(const struct row_list *list)
{
    size_t size = 0;
    for (size_t r = 0; r < list->count; r++)
        for (size_t i = 0; i < COLUMNS_MAX; i++)
            size += list->items[r].cells[i].bytes.size;
    return size;
}

size_t stored_rows_size(const struct stored_rows *stored)
{
    return list_size(&stored->versions) + list_size(&stored->children);
}

int stored_rows_decode(const struct stored_rows *stored, const struct database_schema *schema,
                       struct buffer *out, const struct row **row, struct error *error)
{
    int result = 0;
    *row = NULL;
    for (size_t i = stored->versions.count; i-- > 0 && result != -ENOMEM;) {
        const struct row *const version = &stored->versions.items[i];
        out->size = 0;
        result = schema->to_entry(out, (struct entry_rows){version, &stored->children}, error);
        if (result == 0) {
            *row = version;
            return 0;
        }
        error_describe(error, result, "row %lld of %s: %s", (long long)version->id,
                       schema->entries.name, error->message);
    }
    return result;
}

/* `id` may be null. */
static int rows_fetch(struct database *database, bool is_child, struct text key, const int64_t *id,
                      struct row_list *rows, struct error *error)
{
    CLEANUP(cursor_release)
    struct cursor cursor =
        cursor_open(database, is_child, id ? QUERY_FETCH_BY_ID : QUERY_FETCH_BY_KEY);
    cursor_bind_key(&cursor, key);
    if (id)
        cursor_bind_id(&cursor, *id);
    while (cursor_next(&cursor)) {
        struct row *const row = row_list_add(rows);
        if (!row)
            return error_no_memory(error);
        cursor_read(&cursor, row);
    }
    return cursor_result(&cursor, database, "read it", error);
}

static int row_id_compare(const void *left, const void *right)
{
    const struct row *const a = left, *const b = right;
    return (a->id > b->id) - (a->id < b->id);
}

int tables_fetch(struct database *database, struct text key, const struct row_ids *ids,
                 struct stored_rows *stored, struct error *error)
{
    const struct database_schema *const schema = database->format->database;
    struct row_list *const versions = &stored->versions;
    const bool is_by_id = ids && schema->keys_repeat;
    for (size_t i = 0; i < (is_by_id ? ids->count : 1); i++)
        if (rows_fetch(database, false, key, is_by_id ? &ids->items[i] : NULL, versions, error) < 0)
            return error->code;
    if (versions->count > 1)
        qsort(versions->items, versions->count, sizeof *versions->items, row_id_compare);
    return schema->children.name ? rows_fetch(database, true, key, NULL, &stored->children, error)
                                 : 0;
}

/* ---- Writing ---- */

static int row_delete(struct database *database, bool is_child, const struct row *row,
                      struct error *error)
{
    CLEANUP(cursor_release) struct cursor cursor = cursor_open(database, is_child, QUERY_DELETE);
    cursor_bind_id(&cursor, row->id);
    cursor_next(&cursor);
    return cursor_result(&cursor, database, "write it", error);
}

static bool cells_equal(const struct row *a, const struct row *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cell_equal(&a->cells[i], &b->cells[i]))
            return false;
    return true;
}

/* Inserts the row if `old` is null. */
static int row_write(struct database *database, bool is_child, const struct row *row,
                     const struct row *old, struct error *error)
{
    if (row_has_failed(row))
        return error_no_memory(error);
    if (old && cells_equal(row, old, COLUMNS_MAX))
        return 0;
    CLEANUP(cursor_release)
    struct cursor cursor = cursor_open(database, is_child, old ? QUERY_UPDATE : QUERY_INSERT);
    for (size_t i = 0; i < COLUMNS_MAX; i++)
        cursor_bind(&cursor, i, row->cells[i].type, cell_text(&row->cells[i]));
    if (old)
        cursor_bind_id(&cursor, old->id);
    cursor_next(&cursor);
    return cursor_result(&cursor, database, "write it", error);
}

/* A child row, under its own table's key. */
struct keyed_row {
    struct buffer key;
    const struct row *row;
};

struct keyed_rows {
    struct keyed_row *items;
    size_t count;
    struct map by_key;
};

static void keyed_rows_release(struct keyed_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        buffer_release(&rows->items[i].key);
    free(rows->items);
    map_release(&rows->by_key);
}

static int children_write(struct database *database, const struct row_list *children,
                          const struct row_list *old, struct error *error)
{
    const size_t key_count = table_of(database, true)->key_count;
    CLEANUP(keyed_rows_release)
    struct keyed_rows left = {.items = calloc(old->count + 1, sizeof *left.items)};
    if (!left.items)
        return error_no_memory(error);
    while (left.count < old->count) {
        struct keyed_row *const keyed = &left.items[left.count];
        keyed->row = &old->items[left.count++];
        cells_pack(&keyed->key, keyed->row, key_count);
        if (keyed->key.failed || !map_put(&left.by_key, buffer_text(&keyed->key), keyed))
            return error_no_memory(error);
    }
    for (size_t i = 0; i < children->count; i++) {
        CLEANUP(buffer_release) struct buffer key = {0};
        cells_pack(&key, &children->items[i], key_count);
        if (key.failed)
            return error_no_memory(error);
        struct keyed_row *const match = map_remove(&left.by_key, buffer_text(&key));
        if (row_write(database, true, &children->items[i], match ? TAKE(match->row) : NULL, error) <
            0)
            return error->code;
    }
    for (size_t i = 0; i < left.count; i++)
        if (left.items[i].row && row_delete(database, true, left.items[i].row, error) < 0)
            return error->code;
    return 0;
}

int tables_put(struct database *database, const struct stored_rows *stored, struct text entry,
               int64_t *id, struct error *error)
{
    const struct database_schema *const schema = database->format->database;
    const struct row *old = stored->versions.count > 0 ? stored->versions.items : NULL;
    CLEANUP(buffer_release) struct buffer decoded = {0};
    if (schema->keys_repeat && stored_rows_decode(stored, schema, &decoded, &old, error) == -ENOMEM)
        return error->code;
    CLEANUP(row_release) struct row row = {0};
    CLEANUP(row_list_release) struct row_list children = {0};
    const struct entry_rows before = {old, old ? &stored->children : NULL};
    if (schema->to_rows(&row, &children, entry, before, error) < 0)
        return error->code;
    if (row_has_failed(&row))
        return error_no_memory(error);

    if (row_write(database, false, &row, old, error) < 0)
        return error->code;
    *id = old ? old->id : sqlite3_last_insert_rowid(database->connection);
    return children_write(database, &children, &stored->children, error);
}

int tables_remove_version(struct database *database, const struct row *row, struct error *error)
{
    return row_delete(database, false, row, error);
}

int tables_remove(struct database *database, const struct stored_rows *stored, struct error *error)
{
    for (size_t i = 0; i < stored->versions.count; i++)
        if (row_delete(database, false, &stored->versions.items[i], error) < 0)
            return error->code;
    return children_write(database, &(struct row_list){0}, &stored->children, error);
}
