#include "state/imported.h"

#include "state/sql.h"

#define COLUMNS                                                                                    \
    "SELECT collection, name, replaced, digest, updated, is_guess, text, rowid FROM imported"
#define OF_ENTRY " WHERE collection = ?1 AND name = ?2"

struct rows imported_select(struct state_db *db, struct entry_key key)
{
    return sql_query(db, COLUMNS OF_ENTRY " AND replaced = 0", PARAMETERS(KEY_PARAMETERS(key)));
}

struct rows imported_select_all(struct state_db *db)
{
    return sql_query(db, COLUMNS " ORDER BY rowid", NULL);
}

bool imported_next(struct rows *rows, struct imported *imported)
{
    if (!rows_next(rows))
        return false;
    *imported = (struct imported){.key = rows_key(rows),
                                  .replaced = rows_hash(rows, 2),
                                  .digest = rows_hash(rows, 3),
                                  .updated = rows_number(rows, 4),
                                  .is_guess = rows_number(rows, 5) != 0,
                                  .text = rows_bytes(rows, 6),
                                  .id = rows_number(rows, 7)};
    return true;
}

bool imported_has_text(struct state_db *db, struct entry_key key)
{
    return sql_number(db,
                      "SELECT typeof(text) != 'null' FROM imported" OF_ENTRY " AND replaced = 0",
                      PARAMETERS(KEY_PARAMETERS(key))) != 0;
}

void imported_put(struct state_db *db, const struct imported *imported)
{
    sql_run(db, "INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?, ?, ?, ?)",
            PARAMETERS(KEY_PARAMETERS(imported->key), parameter_hash(imported->replaced),
                       parameter_hash(imported->digest), parameter_number(imported->updated),
                       parameter_number(imported->is_guess), parameter_bytes(imported->text)));
}

void imported_set_text(struct state_db *db, int64_t id, struct text text, uint64_t digest)
{
    sql_run(db, "UPDATE imported SET text = ?, digest = ? WHERE rowid = ?",
            PARAMETERS(parameter_bytes(text), parameter_hash(digest), parameter_number(id)));
}

void imported_delete(struct state_db *db, int64_t id)
{
    sql_run(db, "DELETE FROM imported WHERE rowid = ?", PARAMETERS(parameter_number(id)));
}

void imported_forget(struct state_db *db, struct entry_key key)
{
    sql_run(db, "DELETE FROM imported" OF_ENTRY, PARAMETERS(KEY_PARAMETERS(key)));
}

void imported_change_digest(struct state_db *db, struct entry_key key, uint64_t from, uint64_t to)
{
    sql_run(db, "UPDATE imported SET digest = ?4" OF_ENTRY " AND digest = ?3",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(from), parameter_hash(to)));
}

void imported_roll_back(struct state_db *db, struct entry_key key, uint64_t digest)
{
    sql_run(db, "UPDATE OR REPLACE imported SET replaced = 0" OF_ENTRY " AND replaced = ?3",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
}
