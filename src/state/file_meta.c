#include "state/file_meta.h"

#include "state/sql.h"

static struct parameter unless_usual(unsigned value, unsigned usual)
{
    return value == usual ? parameter_string(NULL) : parameter_number(value);
}

static unsigned or_usual(const struct rows *rows, int column, unsigned usual)
{
    return rows_has(rows, column) ? (unsigned)rows_number(rows, column) : usual;
}

void file_meta_put(struct state_db *db, struct entry_key key, const struct file *file,
                   const char *natural, const struct attributes *usual)
{
    const struct attributes *const attributes = &file->attributes;
    if (file->serial == 0)
        file_meta_delete(db, key);
    else if (state_db_is_writable(db))
        sql_run(db,
                "INSERT INTO files (collection, name, digest, bytes_hash, natural_name, mode, user,"
                " grp, modified, changed, held, exact) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (collection, name) DO UPDATE SET (digest, bytes_hash, natural_name,"
                " mode, user, grp, modified, changed, held, exact)"
                " = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
                PARAMETERS(KEY_PARAMETERS(key), parameter_hash(entry_digest(file->entry)),
                           parameter_hash(entry_bytes_hash(file->entry)), parameter_string(natural),
                           unless_usual(attributes->mode, usual->mode),
                           unless_usual(attributes->user, usual->user),
                           unless_usual(attributes->group, usual->group),
                           parameter_number(attributes->modified),
                           parameter_number(attributes->changed),
                           parameter_number(file->is_unmerged),
                           parameter_bytes(blob_text(file->verbatim))));
}

void file_meta_delete(struct state_db *db, struct entry_key key)
{
    sql_run(db, "DELETE FROM files WHERE collection = ? AND name = ?",
            PARAMETERS(KEY_PARAMETERS(key)));
}

void file_meta_set_verbatim(struct state_db *db, struct entry_key key, struct text verbatim)
{
    sql_run(db, "UPDATE files SET exact = ? WHERE collection = ? AND name = ?",
            PARAMETERS(parameter_bytes(verbatim), KEY_PARAMETERS(key)));
}

struct rows file_meta_select(struct state_db *db)
{
    return sql_query(db,
                     "SELECT collection, name, digest, bytes_hash, mode, user, grp, modified,"
                     " changed, held, exact FROM files",
                     NULL);
}

bool file_meta_next(struct rows *rows, const struct attributes *usual, struct file_meta *meta)
{
    if (!rows_next(rows))
        return false;
    *meta = (struct file_meta){
        .key = rows_key(rows),
        .digest = rows_hash(rows, 2),
        .bytes_hash = rows_hash(rows, 3),
        .attributes = {or_usual(rows, 4, usual->mode), or_usual(rows, 5, usual->user),
                       or_usual(rows, 6, usual->group), rows_number(rows, 7), rows_number(rows, 8)},
        .is_unmerged = rows_number(rows, 9) != 0,
        .verbatim = rows_bytes(rows, 10)};
    return true;
}

bool file_meta_has_entries(struct state_db *db)
{
    return sql_number(db, "SELECT 1 FROM files WHERE digest != 0", NULL) != 0;
}

bool file_meta_had_name(struct state_db *db, struct entry_key key, uint64_t digest)
{
    return sql_number(db,
                      "SELECT 1 FROM files WHERE (collection, name, digest) = (?1, ?2, ?3)"
                      " UNION ALL SELECT 1 FROM queue WHERE (collection, name) = (?1, ?2)"
                      " AND ?3 IN (digest, base_digest)",
                      PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest))) != 0;
}

void file_meta_add_aliases(struct state_db *db, uint64_t applied, struct aliases *aliases)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(
        db,
        "SELECT * FROM (SELECT collection, natural_name, name, digest FROM files"
        " WHERE natural_name IS NOT NULL UNION SELECT collection, natural_name, name, digest"
        " FROM queue WHERE natural_name IS NOT NULL UNION SELECT collection, base_natural, name,"
        " base_digest FROM queue WHERE base_natural IS NOT NULL)"
        " WHERE (collection, name) NOT IN (SELECT collection, name FROM (SELECT collection, name,"
        " base_digest, min(sequence) FROM queue WHERE sequence > ? GROUP BY collection, name)"
        " WHERE base_digest = 0) ORDER BY length(name), name",
        PARAMETERS(parameter_hash(applied)));
    while (rows_next(&rows))
        aliases_add(aliases, rows_string(&rows, 0), rows_string(&rows, 1), rows_string(&rows, 2),
                    rows_hash(&rows, 3));
}

void positions_put(struct state_db *db, struct entry_key key, size_t position)
{
    sql_run(db,
            "INSERT INTO positions (collection, name, position) VALUES (?, ?, ?)"
            " ON CONFLICT (collection, name) DO UPDATE SET position = ?3 WHERE position != ?3",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(position)));
}

void positions_delete(struct state_db *db, struct entry_key key)
{
    sql_run(db, "DELETE FROM positions WHERE collection = ? AND name = ?",
            PARAMETERS(KEY_PARAMETERS(key)));
}

void positions_clear(struct state_db *db)
{
    sql_run(db, "DELETE FROM positions WHERE 1", NULL);
}

struct rows positions_select(struct state_db *db, const char *directory)
{
    return sql_query(db,
                     "SELECT name, position FROM positions WHERE collection = ? ORDER BY position",
                     PARAMETERS(parameter_string(directory)));
}

bool positions_next(struct rows *rows, const char **name, size_t *position)
{
    if (!rows_next(rows))
        return false;
    *name = rows_string(rows, 0);
    *position = (size_t)rows_number(rows, 1);
    return true;
}

struct rows positions_select_page(struct state_db *db, const struct row_pager *pager)
{
    return sql_query(
        db,
        "SELECT collection, name FROM positions WHERE (collection, name) > (?, ?)"
        " ORDER BY 1, 2 LIMIT ?",
        PARAMETERS(KEY_PARAMETERS(row_pager_start(pager)), parameter_number(ROW_PAGE_SIZE)));
}

bool positions_next_key(struct rows *rows, struct name *directory, struct name *name)
{
    if (!rows_next(rows))
        return false;
    *directory = name_copy(rows_string(rows, 0));
    *name = name_copy(rows_string(rows, 1));
    return true;
}
