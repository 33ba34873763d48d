#include "state/appends.h"

#include "state/sql.h"

static void mark_set(struct state_db *db, enum marked_file file, const struct lines_mark *mark)
{
    if (!mark)
        sql_run(db, "DELETE FROM line_marks WHERE file = ?", PARAMETERS(parameter_number(file)));
    else
        sql_run(db,
                "INSERT INTO line_marks VALUES (?, ?, ?) ON CONFLICT (file) DO UPDATE"
                " SET (count, hash) = (?2, ?3) WHERE (count, hash) != (?2, ?3)",
                PARAMETERS(parameter_number(file), parameter_hash(mark->count),
                           parameter_hash(mark->hash)));
}

void appends_set_marks(struct state_db *db, const struct lines_mark *store,
                       const struct lines_mark *next)
{
    mark_set(db, MARKED_STORE, store);
    mark_set(db, MARKED_NEXT, next);
}

bool appends_mark(struct state_db *db, enum marked_file file, struct lines_mark *mark)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT count, hash FROM line_marks WHERE file = ?",
                                 PARAMETERS(parameter_number(file)));
    if (!rows_next(&rows))
        return false;
    *mark = (struct lines_mark){rows_hash(&rows, 0), rows_hash(&rows, 1)};
    return true;
}

bool appends_name_has_past(struct state_db *db, struct entry_key key)
{
    return sql_number(db,
                      "SELECT 1 FROM versions WHERE (collection, name) = (?1, ?2)"
                      " UNION ALL SELECT 1 FROM owner_bases WHERE (collection, name) = (?1, ?2)"
                      " UNION ALL SELECT 1 FROM files INDEXED BY files_aliased"
                      " WHERE natural_name = ?2 AND collection = ?1",
                      PARAMETERS(KEY_PARAMETERS(key))) != 0;
}

void appends_add_late(struct state_db *db, struct entry_key key, uint64_t follows)
{
    sql_run(db, "INSERT INTO late_lines (collection, name, follows) VALUES (?, ?, ?)",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(follows)));
}

void appends_clear_late(struct state_db *db)
{
    sql_run(db, "DELETE FROM late_lines WHERE 1", NULL);
}

void appends_reserve_late(struct state_db *db, uint64_t applied, struct aliases *aliases)
{
    CLEANUP(rows_close)
    struct rows rows =
        sql_query(db,
                  "SELECT collection, name FROM queue WHERE sequence > ? AND"
                  " base_digest = 0 INTERSECT SELECT collection, name FROM late_lines",
                  PARAMETERS(parameter_hash(applied)));
    while (rows_next(&rows))
        aliases_reserve(aliases, rows_string(&rows, 0), rows_string(&rows, 1));
}

struct rows appends_select_late(struct state_db *db)
{
    return sql_query(db, "SELECT collection, name, follows FROM late_lines ORDER BY id", NULL);
}

bool appends_next_late(struct rows *rows, struct entry_key *key, uint64_t *follows)
{
    if (!rows_next(rows))
        return false;
    *key = rows_key(rows);
    *follows = rows_hash(rows, 2);
    return true;
}
