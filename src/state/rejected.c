#include "state/rejected.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "state/sql.h"

#include <stdio.h>

/* The newest is always kept; older ones go once all together are larger than this. */
#define REJECTED_BYTES_MAX ((int64_t)512 << 20)

static struct name stem_for(struct state_db *db, const char *name, int64_t now)
{
    /* Counting on from the newest keeps names unique after older ones have been pruned. */
    struct text id = name_stem(name);
    id.size -= text_ends_with(text_of(name), TEXT(".md")) ? strlen(".md") : 0;
    id = utf8_cut(id, 200);
    const int64_t last =
        sql_number(db,
                   "SELECT max(CAST(substr(stem, length(?1) + 2) AS INTEGER)) FROM rejected"
                   " WHERE stem GLOB ?1 || 'n*'",
                   PARAMETERS(parameter_string(time_stamp(now, 1).string)));
    struct name stem;
    (void)snprintf(stem.string, sizeof stem.string, "%s-%.*s",
                   time_stamp_numbered(now, (unsigned)last + 1).string, (int)id.size, id.data);
    return stem;
}

struct name rejected_add(struct state_db *db, struct entry_key key, struct text text,
                         const struct error *reason)
{
    const int64_t now = clock_now();
    const struct name stem = stem_for(db, key.name, now);
    struct error located = *reason;
    if (!located.file[0])
        (void)snprintf(located.file, sizeof located.file, "%s/%s", key.directory, key.name);
    CLEANUP(buffer_release) struct buffer line = {0};
    error_format(&located, &line);
    sql_run(db,
            "INSERT INTO rejected (collection, name, stem, time, reason, text)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            PARAMETERS(KEY_PARAMETERS(key), parameter_string(stem.string), parameter_number(now),
                       parameter_string(buffer_string(&line)),
                       parameter_bytes(text.data ? text : TEXT(""))));
    sql_run(db,
            "DELETE FROM rejected WHERE id IN (SELECT id FROM (SELECT id, row_number() OVER"
            " newest AS place, sum(length(text)) OVER newest AS bytes FROM rejected"
            " WINDOW newest AS (ORDER BY id DESC)) WHERE place > ? OR (place > 1 AND bytes > ?))",
            PARAMETERS(parameter_number(REJECTED_KEPT), parameter_number(REJECTED_BYTES_MAX)));
    return stem;
}

#define COLUMNS "SELECT collection, name, id, stem, time, reason, length(text)"

struct rows rejected_select(struct state_db *db)
{
    return sql_query(db, COLUMNS ", NULL FROM rejected ORDER BY id", NULL);
}

struct rows rejected_select_texts(struct state_db *db, int64_t id)
{
    return sql_query(db, COLUMNS ", text FROM rejected WHERE ? IN (0, id) ORDER BY id",
                     PARAMETERS(parameter_number(id)));
}

bool rejected_next(struct rows *rows, struct rejection *rejection)
{
    if (!rows_next(rows))
        return false;
    *rejection = (struct rejection){.key = rows_key(rows),
                                    .id = rows_number(rows, 2),
                                    .stem = rows_string(rows, 3),
                                    .time = rows_number(rows, 4),
                                    .reason = rows_string(rows, 5),
                                    .size = (size_t)rows_number(rows, 6),
                                    .text = rows_bytes(rows, 7)};
    return true;
}

void rejected_update(struct state_db *db, const struct rejection *rejection)
{
    sql_run(db,
            "UPDATE rejected SET stem = ?, name = ?, reason = coalesce(?, reason), text = ?"
            " WHERE id = ?",
            PARAMETERS(parameter_string(rejection->stem), parameter_string(rejection->key.name),
                       parameter_string(rejection->reason), parameter_bytes(rejection->text),
                       parameter_number(rejection->id)));
}

const char *rejection_suffix(const struct rejection *rejection)
{
    /* A reason starts with the file's path, and only that of a page starts with a dot. */
    return rejection->reason[0] == '.' ? ".md" : ".json";
}
