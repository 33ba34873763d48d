#include "state/history/upkeep.h"

#include "state/connection.h"
#include "state/history/retention.h"
#include "state/history/texts.h"
#include "state/sql.h"
#include "state/versions.h"

#include <stdlib.h>

enum {
    /* A smaller text counts the same, packed or not. */
    PACKED_SIZE_MIN = SURPLUS_VERSION_MIN,
    /* Less free space than this, or than a sixteenth of the file, is left for the next saves. */
    FREE_SIZE_MIN = 128 << 10,
    /* SQLite searches its free pages for each one that it gives back, so they must not pile up. */
    FREE_SIZE_MAX = 64 << 20,
};

struct upkeep {
    struct state_db *db;
    const struct lease *lease;
    bool has_shrunk;
};

void history_watch(struct state_db *db, void (*grown)(void *context), void *context)
{
    db->history_grown = grown;
    db->history_context = context;
}

void history_mark_all(struct state_db *db)
{
    db->pending.includes_all = true;
    if (db->history_grown)
        db->history_grown(db->history_context);
}

bool history_needs_upkeep(const struct state_db *db)
{
    return !pending_is_empty(&db->pending);
}

static int64_t size_of_pages(struct state_db *db, const char *count)
{
    return sql_number(db, count, NULL) * sql_number(db, "PRAGMA page_size", NULL);
}

/* A database from before schema 2 may be unable to. It uses its free pages again. */
static void space_give_back(struct upkeep *upkeep, int64_t from_size)
{
    struct state_db *const db = upkeep->db;
    if (size_of_pages(db, "PRAGMA freelist_count") < from_size)
        return;
    upkeep->has_shrunk = true;
    while (sql_number(db, "PRAGMA auto_vacuum", NULL) != 0 &&
           sql_number(db, "PRAGMA freelist_count", NULL) > 0) {
        connection_run(db, "PRAGMA incremental_vacuum(64)");
        lease_yield(upkeep->lease);
    }
}

static int64_t keyframe_latest(struct state_db *db, struct entry_key key)
{
    return sql_number(db,
                      "SELECT coalesce(base, packed.id) FROM versions CROSS JOIN packed"
                      " ON version = versions.id WHERE collection = ? AND name = ?"
                      " AND state = 'history' ORDER BY " VERSIONS_NEWEST_FIRST " LIMIT 1",
                      PARAMETERS(KEY_PARAMETERS(key)));
}

static void versions_pack(struct upkeep *upkeep, struct entry_key key, const int64_t *ids,
                          size_t count)
{
    struct state_db *const db = upkeep->db;
    CLEANUP(packing_release) struct packing packing = {0};
    for (size_t i = 0; i < count; i++) {
        lease_yield(upkeep->lease);
        if (sql_number(db, "SELECT length(text) FROM texts WHERE version = ?",
                       PARAMETERS(parameter_number(ids[i]))) < PACKED_SIZE_MIN)
            continue;
        if (packing.keyframe == 0)
            packing.keyframe = keyframe_latest(db, key);
        texts_pack(db, upkeep->lease, &packing, ids[i]);
        space_give_back(upkeep, FREE_SIZE_MAX);
    }
}

static void entry_attend(struct upkeep *upkeep, const struct pending_entry *entry)
{
    struct state_db *const db = upkeep->db;
    CLEANUP(pointer_free) int64_t *ids = NULL;
    size_t count = 0, capacity = 0;
    struct rows rows =
        sql_query(db,
                  "SELECT id FROM versions WHERE collection = ? AND name = ? AND state = 'history'"
                  " AND +id >= min(?, ? + 1) AND id NOT IN (SELECT version FROM surplus)"
                  " AND NOT conflict ORDER BY +id",
                  PARAMETERS(KEY_PARAMETERS(entry->key), parameter_number(entry->first),
                             parameter_number(retention_last_sorted(db, entry->key))));
    while (rows_next(&rows))
        if (!ARRAY_APPEND(ids, count, capacity, rows_number(&rows, 0)))
            state_db_fail_no_memory(db);
    rows_close(&rows);
    versions_pack(upkeep, entry->key, ids, count);
    retention_sort(db, upkeep->lease, entry, ids, count);
    lease_yield(upkeep->lease);
}

/* Moves on to the next entry that has versions. `may_need` is false if it plainly needs nothing. */
static bool entry_find_next(struct state_db *db, struct name *directory, struct name *name,
                            bool *may_need)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(
        db,
        "SELECT collection, name, count(*) > ?3 OR max(state = 'history' AND view_size >= ?4)"
        " FROM versions WHERE (collection, name) > (?1, ?2) GROUP BY collection, name"
        " ORDER BY collection, name LIMIT 1",
        PARAMETERS(parameter_string(directory->string), parameter_string(name->string),
                   parameter_number(HISTORY_KEPT), parameter_number(PACKED_SIZE_MIN)));
    if (!rows_next(&rows))
        return false;
    const struct name found[] = {name_copy(rows_string(&rows, 0)),
                                 name_copy(rows_string(&rows, 1))};
    const bool is_further = strcmp(found[0].string, directory->string) != 0 ||
                            strcmp(found[1].string, name->string) != 0;
    *may_need = rows_number(&rows, 2) != 0;
    rows_close(&rows);
    *directory = found[0];
    *name = found[1];
    return is_further;
}

static void entries_attend_all(struct upkeep *upkeep)
{
    struct name directory = {0}, name = {0};
    for (bool may_need = false; entry_find_next(upkeep->db, &directory, &name, &may_need);) {
        if (may_need)
            entry_attend(upkeep, &(struct pending_entry){.key = {directory.string, name.string}});
        lease_yield(upkeep->lease);
    }
}

bool history_upkeep(struct state_db *db, const struct lease *lease, int64_t size_max)
{
    struct upkeep upkeep = {db, lease, false};
    CLEANUP(pending_release) struct pending pending = db->pending;
    db->pending = (struct pending){0};
    texts_drop_unfinished(db);
    size_t cursor = 0;
    for (const struct pending_entry *entry; (entry = map_next(&pending.entries, &cursor));)
        entry_attend(&upkeep, entry);
    if (pending.includes_all)
        entries_attend_all(&upkeep);
    for (struct pruning pruning = {.size_max = size_max}; retention_prune_one(db, &pruning);) {
        space_give_back(&upkeep, FREE_SIZE_MAX);
        lease_yield(lease);
    }
    /* While saves go on, they will use the free pages. */
    const int64_t share = size_of_pages(db, "PRAGMA page_count") / 16;
    if (!history_needs_upkeep(db))
        space_give_back(&upkeep, share > FREE_SIZE_MIN ? share : FREE_SIZE_MIN);
    return upkeep.has_shrunk;
}
