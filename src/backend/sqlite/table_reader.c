#include "backend/sqlite/table_reader.h"

#include "base/file.h"
#include "format/builtin/builtin.h"
#include "format/builtin/forge/shape.h"
#include "json/strict.h"
#include "json/value.h"

#include <sqlite3.h>

enum {
    BUSY_PATIENCE_MS = 5000
};

/* A name can repeat: its last row counts, in the place of its first. */
static const char QUERY[] =
    "SELECT entities.id, entities.data FROM graph_entities AS entities JOIN"
    " (SELECT min(id) AS earliest, max(id) AS latest FROM graph_entities"
    "  WHERE kind = 'Checkpoint' GROUP BY name) ON entities.id = latest ORDER BY earliest";

struct database {
    sqlite3 *connection;
    sqlite3_stmt *rows;
};

static void database_release(struct database *database)
{
    sqlite3_finalize(database->rows);
    sqlite3_close(database->connection);
}

static int database_refuse(const struct database *database, struct error *error)
{
    const int code = sqlite3_errcode(database->connection);
    if (code == SQLITE_NOMEM)
        return error_no_memory(error);
    return error_set(error, ERROR_INVALID, "cannot read checkpoints from the database: %s; %s",
                     sqlite3_errmsg(database->connection),
                     code == SQLITE_BUSY ? "stop the program that is writing it"
                                         : "check that it is a whole forge database");
}

static int object_check(struct text text, const char *what, struct error *error)
{
    if (json_check(text, error) < 0)
        return error_set(error, ERROR_INVALID, "%s is not valid JSON: %s", what, error->message);
    if (json_type(json_root(text)) != JSON_OBJECT)
        return error_set(error, ERROR_INVALID, "%s is not an object; repair or delete the row",
                         what);
    return 0;
}

static int row_add(struct collection *checkpoints, struct text data, struct error *error)
{
    if (object_check(data, "its data", error) < 0)
        return error->code;
    const struct text row = json_root(data);
    CLEANUP(buffer_release) struct buffer state = {0}, checkpoint = {0};
    json_decode(&state, json_get(row, "state_data"));
    if (state.failed)
        return error_no_memory(error);
    if (object_check(buffer_text(&state), "\"state_data\"", error) < 0)
        return error->code;
    const struct forge_override overrides[] = {
        {"state", json_root(buffer_text(&state))},
        {"trigger", forge_shape_trigger(json_get(row, "trigger"))},
        {"state_data", TEXT_NONE},
        {0},
    };
    forge_shape_add(&checkpoint, row, FORGE_CHECKPOINT_KEYS, overrides);
    if (checkpoint.failed)
        return error_no_memory(error);
    /* Unwrapping the state may have taken it past the limit on nesting. */
    return json_check(buffer_text(&checkpoint), error) < 0
               ? error->code
               : collection_add(checkpoints, buffer_text(&checkpoint), error);
}

int forge_db_read(struct intake *intake, const char *path, const char *name, struct error *error)
{
    /* SQLite may take a relative name that starts with "file:" for a URI. */
    CLEANUP(pointer_free) char *plain = path_printf("%s%s", path[0] == '/' ? "" : "./", path);
    CLEANUP(database_release) struct database database = {0};
    CLEANUP(image_drop) struct image *image = NULL;
    if (!plain)
        return error_no_memory(error);
    if (image_create(&FORMAT_FORGE, &image, error) < 0)
        return error->code;
    if (sqlite3_open_v2(plain, &database.connection, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(database.connection, BUSY_PATIENCE_MS) != SQLITE_OK ||
        sqlite3_prepare_v2(database.connection, QUERY, -1, &database.rows, NULL) != SQLITE_OK)
        return database_refuse(&database, error);
    for (int step; (step = sqlite3_step(database.rows)) != SQLITE_DONE;) {
        if (step != SQLITE_ROW)
            return database_refuse(&database, error);
        const char *const bytes = (const char *)sqlite3_column_text(database.rows, 1);
        const struct text data = {bytes ? bytes : "",
                                  (size_t)sqlite3_column_bytes(database.rows, 1)};
        if (intake_check_room(intake, data.size, error) < 0)
            return error->code;
        intake->bytes += data.size;
        meter_advance(intake->meter, data.size);
        const int result = row_add(image->collections, data, error);
        if (result < 0)
            return error_set(error, result, "row %lld of graph_entities: %s",
                             sqlite3_column_int64(database.rows, 0), error->message);
    }
    return intake_add(intake, name, INCOMING_ROWS, image, error);
}
