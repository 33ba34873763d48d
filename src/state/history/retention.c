#include "state/history/retention.h"

#include "base/clock.h"
#include "state/sql.h"
#include "state/versions.h"

void retention_sort(struct state_db *db, const struct lease *lease,
                    const struct pending_entry *entry, const int64_t *ids, size_t count)
{
    if (count <= HISTORY_KEPT)
        return;
    for (size_t i = 0; i < count - HISTORY_KEPT; i++) {
        sql_run(db,
                "INSERT INTO surplus SELECT id, collection, name, time, digest, max(?2, coalesce("
                " (SELECT stored FROM packed WHERE version = ?1),"
                " (SELECT length(text) FROM texts WHERE version = ?1), 0))"
                " FROM versions WHERE id = ?1",
                PARAMETERS(parameter_number(ids[i]), parameter_number(SURPLUS_VERSION_MIN)));
        lease_yield(lease);
    }
    if (entry->is_saved || versions_find(db, entry->key, VERSION_CURRENT))
        sql_run(db, "UPDATE surplus_totals SET is_saved = 1 WHERE collection = ? AND name = ?",
                PARAMETERS(KEY_PARAMETERS(entry->key)));
}

int64_t retention_last_sorted(struct state_db *db, struct entry_key key)
{
    return sql_number(db, "SELECT max(version) FROM surplus WHERE collection = ? AND name = ?",
                      PARAMETERS(KEY_PARAMETERS(key)));
}

/* The version that goes first for lack of room, or 0. Takes it off `pruning`. */
static int64_t victim_choose(struct state_db *db, struct pruning *pruning)
{
    for (int side = 0; side < 2 && !pruning->is_measured; side++)
        pruning->sizes[side] =
            sql_number(db, "SELECT sum(size) FROM surplus_totals WHERE is_saved = ?",
                       PARAMETERS(parameter_number(side)));
    pruning->is_measured = true;
    if (pruning->sizes[0] + pruning->sizes[1] <= pruning->size_max)
        return 0;
    const bool side = pruning->sizes[1] > pruning->sizes[0];
    CLEANUP(rows_close)
    struct rows rows = sql_query(
        db,
        "SELECT version, size FROM surplus WHERE (collection, name) = (SELECT collection, name"
        " FROM surplus_totals WHERE is_saved = ? ORDER BY size DESC LIMIT 1)"
        " ORDER BY version LIMIT 1",
        PARAMETERS(parameter_number(side)));
    if (!rows_next(&rows))
        return 0;
    pruning->sizes[side] -= rows_number(&rows, 1);
    return rows_number(&rows, 0);
}

bool retention_prune_one(struct state_db *db, struct pruning *pruning)
{
    int64_t id = pruning->is_measured
                     ? 0
                     : sql_number(db, "SELECT version FROM surplus WHERE time < ? LIMIT 1",
                                  PARAMETERS(parameter_number(clock_now() - SURPLUS_AGE)));
    if (id == 0)
        id = victim_choose(db, pruning);
    if (id == 0)
        return false;
    versions_delete(db, id);
    /* Gone already, unless the tables disagree. Then this keeps the caller's loop finite. */
    sql_run(db, "DELETE FROM surplus WHERE version = ?", PARAMETERS(parameter_number(id)));
    return true;
}

void retention_reset(struct state_db *db)
{
    sql_run(db, "DELETE FROM surplus WHERE 1", NULL);
}
