#include "state/settings.h"

#include "state/sql.h"

void settings_load(struct state_db *db, const struct format **format, char **id_key)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT key, value FROM settings WHERE value NOT NULL", NULL);
    while (rows_next(&rows)) {
        if (strcmp(rows_string(&rows, 0), "format") == 0) {
            *format = format_find(rows_string(&rows, 1));
        } else if (strcmp(rows_string(&rows, 0), "id") == 0 && !*id_key) {
            *id_key = strdup(rows_string(&rows, 1));
            if (!*id_key)
                state_db_fail_no_memory(db);
        }
    }
}

bool settings_has(struct state_db *db, const char *key)
{
    return sql_number(db, "SELECT 1 FROM settings WHERE key = ?",
                      PARAMETERS(parameter_string(key))) != 0;
}

bool settings_format_is_chosen(struct state_db *db)
{
    return settings_has(db, "chosen");
}

char *settings_get(struct state_db *db, const char *key)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT value FROM settings WHERE key = ? AND value NOT NULL",
                                 PARAMETERS(parameter_string(key)));
    if (!rows_next(&rows))
        return NULL;
    char *const value = strdup(rows_string(&rows, 0));
    if (!value)
        state_db_fail_no_memory(db);
    return value;
}

void settings_put(struct state_db *db, const char *key, const char *value)
{
    if (value)
        sql_run(db,
                "INSERT INTO settings VALUES (?, ?) ON CONFLICT (key)"
                " DO UPDATE SET value = excluded.value WHERE value IS NOT excluded.value",
                PARAMETERS(parameter_string(key), parameter_string(value)));
    else
        sql_run(db, "DELETE FROM settings WHERE key = ?", PARAMETERS(parameter_string(key)));
}

void settings_save(struct state_db *db, const struct format *format, bool is_chosen,
                   const char *id_key)
{
    sql_run(db,
            is_chosen ? "INSERT OR IGNORE INTO settings VALUES ('chosen', 'yes')"
                      : "DELETE FROM settings WHERE key = 'chosen'",
            NULL);
    sql_run(db,
            "INSERT INTO settings VALUES ('format', ?), ('id', ?) ON CONFLICT (key)"
            " DO UPDATE SET value = excluded.value WHERE value IS NOT excluded.value",
            PARAMETERS(parameter_string(format->name), parameter_string(id_key)));
}
