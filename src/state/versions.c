#include "state/versions.h"

#include "base/clock.h"
#include "state/bases.h"
#include "state/connection.h"
#include "state/history/retention.h"
#include "state/history/upkeep.h"
#include "state/sql.h"

enum {
    /* Leaves the packer time to enter the older ones in `surplus`, which is indexed by digest. */
    RECENT_SEARCHED = HISTORY_KEPT + 12
};

static struct parameter parameter_state(enum version_state state)
{
    static const char *const names[] = {"current", "history", "trash"};
    return parameter_string(names[state]);
}

/* In the order of versions_next, with the state as an enum version_state. */
#define COLUMNS                                                                                    \
    "SELECT collection, name, id, (state = 'history') + 2 * (state = 'trash'), time, ordinal,"     \
    " digest, view_size, conflict"
#define IN_SET                                                                                     \
    COLUMNS " FROM versions WHERE"                                                                 \
            " CASE ?3 WHEN 'conflict' THEN conflict AND state != 'current' ELSE state = ?3 END"
#define OF_ENTRY " FROM versions WHERE collection = ?1 AND name = ?2"

struct rows versions_select(struct state_db *db, enum version_set set, struct entry_key key)
{
    static const char *const sets[] = {"trash", "history", "conflict"};
    /* Only the first can use the index. */
    static const char one[] = IN_SET " AND collection = ?1 AND name = ?2 ORDER BY time, id";
    static const char many[] = IN_SET " AND collection = coalesce(?1, collection)"
                                      " AND name = coalesce(?2, name) ORDER BY time, id";
    return sql_query(db, key.directory && key.name ? one : many,
                     PARAMETERS(KEY_PARAMETERS(key), parameter_string(sets[set])));
}

struct rows versions_select_recent(struct state_db *db, struct entry_key key, size_t count)
{
    return sql_query(db,
                     "SELECT * FROM (" COLUMNS OF_ENTRY " AND state = 'history'"
                     " ORDER BY " VERSIONS_NEWEST_FIRST " LIMIT ?3) ORDER BY time, id",
                     PARAMETERS(KEY_PARAMETERS(key), parameter_hash(count)));
}

struct rows versions_select_stamped(struct state_db *db, struct entry_key key, int64_t time,
                                    unsigned ordinal)
{
    return sql_query(db,
                     COLUMNS OF_ENTRY " AND state = 'history' AND time / 1000000000 = ?3"
                                      " AND ordinal = ?4",
                     PARAMETERS(KEY_PARAMETERS(key), parameter_number(time / SECOND),
                                parameter_number(ordinal)));
}

struct rows versions_select_latest(struct state_db *db)
{
    /* The + makes SQLite sort first, so that the caller may change the table between rows. */
    return sql_query(db, COLUMNS " FROM versions WHERE state != 'history' ORDER BY +id", NULL);
}

struct rows versions_select_one(struct state_db *db, int64_t id)
{
    return sql_query(db, COLUMNS " FROM versions WHERE id = ?", PARAMETERS(parameter_number(id)));
}

struct rows versions_select_by_digest(struct state_db *db, struct entry_key key, uint64_t digest)
{
    return sql_query(db, COLUMNS OF_ENTRY " AND ?3 IN (0, digest) ORDER BY +id DESC",
                     PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
}

struct rows versions_select_all(struct state_db *db)
{
    return sql_query(db,
                     COLUMNS " FROM versions ORDER BY (SELECT coalesce(base, packed.id) FROM packed"
                             " WHERE version = versions.id), id",
                     NULL);
}

bool versions_next(struct rows *rows, struct version *version)
{
    if (!rows_next(rows))
        return false;
    *version = (struct version){.key = rows_key(rows),
                                .id = rows_number(rows, 2),
                                .state = (enum version_state)rows_number(rows, 3),
                                .time = rows_number(rows, 4),
                                .ordinal = (unsigned)rows_number(rows, 5),
                                .digest = rows_hash(rows, 6),
                                .view_size = (size_t)rows_number(rows, 7),
                                .conflict = (enum conflict)rows_number(rows, 8)};
    return true;
}

/* A digest of 0 matches any. */
static int64_t version_find(struct state_db *db, struct entry_key key, enum version_state state,
                            uint64_t digest)
{
    return sql_number(
        db,
        "SELECT id FROM versions WHERE collection = ? AND name = ?"
        " AND state = ? AND ?4 IN (0, digest)",
        PARAMETERS(KEY_PARAMETERS(key), parameter_state(state), parameter_hash(digest)));
}

int64_t versions_find(struct state_db *db, struct entry_key key, enum version_state state)
{
    return version_find(db, key, state, 0);
}

int versions_read(struct state_db *db, int64_t id, struct buffer *out)
{
    return texts_read(db, NULL, id, out);
}

struct entry *versions_load(struct state_db *db, struct entry_key key, enum version_state state)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    if (versions_read(db, versions_find(db, key, state), &text) < 0)
        return NULL;
    struct entry *const entry = entry_new(buffer_text(&text));
    if (!entry)
        state_db_fail_no_memory(db);
    return entry;
}

/* Every save asks this, so each part is a short walk of an index. */
bool versions_include(struct state_db *db, struct entry_key key, uint64_t digest)
{
    return sql_number(db,
                      "SELECT 1" OF_ENTRY " AND state = 'current' AND digest = ?3"
                      " UNION ALL SELECT 1" OF_ENTRY " AND state = 'trash' AND digest = ?3"
                      " UNION ALL SELECT 1 FROM (SELECT digest" OF_ENTRY " AND state = 'history'"
                      "  ORDER BY " VERSIONS_NEWEST_FIRST " LIMIT ?4) WHERE digest = ?3"
                      " UNION ALL SELECT 1" OF_ENTRY " AND conflict AND +digest = ?3"
                      " UNION ALL SELECT 1 FROM surplus"
                      "  WHERE digest = ?3 AND collection = ?1 AND name = ?2",
                      PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest),
                                 parameter_number(RECENT_SEARCHED))) != 0;
}

/* Where a version goes. */
struct standing {
    enum version_state state;
    enum conflict conflict;
};

/* Tells apart the versions that an entry retires within one second. The time is ?5. */
#define NEXT_ORDINAL                                                                               \
    " 1 + max(coalesce((SELECT max(ordinal)" OF_ENTRY " AND state = 'history'"                     \
    "  AND time / 1000000000 = ?5 / 1000000000), 0),"                                              \
    " coalesce((SELECT max(ordinal)" OF_ENTRY " AND state = 'trash'"                               \
    "  AND time / 1000000000 = ?5 / 1000000000), 0))"

/* Returns the new version's id. */
static int64_t text_insert(struct state_db *db, struct entry_key key, struct text text,
                           uint64_t digest, size_t view_size, struct standing standing)
{
    sql_run(db,
            "INSERT INTO versions (id, collection, name, digest, state, time, conflict, view_size,"
            " ordinal) VALUES (max(coalesce((SELECT max(id) FROM versions), 0),"
            "  coalesce((SELECT id FROM last_version), 0)) + 1, ?1, ?2, ?3, ?4, ?5, ?6, ?7,"
            " iif(?4 = 'current', 0," NEXT_ORDINAL "))",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest), parameter_state(standing.state),
                       parameter_number(clock_now()), parameter_number(standing.conflict),
                       parameter_hash(view_size)));
    const int64_t id = sql_last_row(db);
    texts_add(db, id, text);
    return id;
}

static int64_t entry_insert(struct state_db *db, struct entry_key key, struct entry *entry,
                            struct standing standing)
{
    if (!state_db_is_writable(db))
        return 0;
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
    struct error error;
    if (!entry_is_intact(entry))
        error_describe(&error, -EIO,
                       "the disk has damaged entryfs's temporary copy of %s/%s; check the disk, "
                       "then mount the store again",
                       key.directory, key.name);
    else if (entry_pin(&pinned, &error) == 0)
        return text_insert(db, key, entry_text(pinned), entry_digest(entry), entry_view_size(entry),
                           standing);
    state_db_fail(db, &error);
    return 0;
}

int64_t versions_add_current(struct state_db *db, struct entry_key key, struct entry *entry)
{
    const int64_t id = version_find(db, key, VERSION_CURRENT, entry_digest(entry));
    return id != 0 ? id
                   : entry_insert(db, key, entry, (struct standing){VERSION_CURRENT, NO_CONFLICT});
}

/* Tells the packer that an entry has new history, from the id `first` on. */
static void history_note(struct state_db *db, struct entry_key key, int64_t first, bool is_saved)
{
    if (!state_db_is_writable(db))
        return;
    pending_add(&db->pending, key, first, is_saved);
    if (db->history_grown)
        db->history_grown(db->history_context);
}

static void version_move(struct state_db *db, struct entry_key key, int64_t id,
                         struct standing standing)
{
    sql_run(db,
            "UPDATE versions SET state = ?4, time = ?5, conflict = max(conflict, ?6),"
            " ordinal =" NEXT_ORDINAL " WHERE id = ?3",
            PARAMETERS(KEY_PARAMETERS(key), parameter_number(id), parameter_state(standing.state),
                       parameter_number(clock_now()), parameter_number(standing.conflict)));
}

void versions_drop_current(struct state_db *db, struct entry_key key)
{
    sql_run(db, "DELETE FROM versions WHERE collection = ? AND name = ? AND state = 'current'",
            PARAMETERS(KEY_PARAMETERS(key)));
}

int64_t versions_retire(struct state_db *db, struct entry_key key, struct entry *entry,
                        enum version_state state, enum conflict conflict)
{
    const struct standing standing = {state, conflict};
    const int64_t saved = version_find(db, key, VERSION_CURRENT, entry_digest(entry));
    if (saved != 0)
        version_move(db, key, saved, standing);
    const int64_t id = saved != 0 ? saved : entry_insert(db, key, entry, standing);
    if (state == VERSION_HISTORY)
        history_note(db, key, id, saved != 0);
    return id;
}

void versions_retire_unmerged(struct state_db *db, struct entry_key key, struct text text)
{
    const struct standing standing = {VERSION_HISTORY, NO_CONFLICT};
    history_note(db, key, text_insert(db, key, text, DIGEST_OF_UNMERGED, text.size, standing),
                 true);
}

void versions_untrash(struct state_db *db, struct entry_key key, struct entry *entry,
                      enum conflict conflict)
{
    sql_run(db,
            "DELETE FROM versions WHERE collection = ? AND name = ? AND state = 'trash'"
            " AND digest = ? AND NOT conflict",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(entry_digest(entry))));
    const int64_t id = versions_find(db, key, VERSION_TRASH);
    if (id == 0)
        return;
    version_move(db, key, id, (struct standing){VERSION_HISTORY, conflict});
    history_note(db, key, id, false);
}

void versions_mark_conflict(struct state_db *db, struct entry_key key)
{
    sql_run(db,
            "UPDATE versions SET conflict = iif(state = 'trash', ?3, ?4) WHERE collection = ?1"
            " AND name = ?2 AND state IN ('current', 'trash')",
            PARAMETERS(KEY_PARAMETERS(key), parameter_number(LOST_DELETE),
                       parameter_number(LOST_SAVE)));
}

void versions_clear_conflict(struct state_db *db, struct entry_key key, uint64_t digest)
{
    const int64_t first =
        sql_number(db, "SELECT min(+id)" OF_ENTRY " AND conflict", PARAMETERS(KEY_PARAMETERS(key)));
    if (first != 0)
        history_note(db, key, first, false);
    sql_run(db,
            "DELETE FROM conflict_bases WHERE version IN (SELECT id FROM versions"
            " WHERE collection = ? AND name = ? AND conflict AND ?3 IN (0, digest))",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
    sql_run(db,
            "UPDATE versions SET conflict = 0 WHERE collection = ? AND name = ? AND conflict"
            " AND ?3 IN (0, digest)",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
}

void versions_vacuum(struct state_db *db)
{
    struct rows rows = sql_query(db, "SELECT id FROM versions WHERE state = 'history'", NULL);
    while (rows_next(&rows))
        bases_keep_version(db, rows_number(&rows, 0));
    rows_close(&rows);
    texts_drop_unfinished(db);
    sql_run(db,
            "DELETE FROM versions WHERE state != 'current'"
            " OR (collection, name) NOT IN (SELECT collection, name FROM queue)",
            NULL);
}

void versions_begin_purge(struct state_db *db)
{
    texts_drop_unfinished(db);
    retention_reset(db);
    history_mark_all(db);
}

void versions_set_text(struct state_db *db, struct packing *packing, int64_t id, struct text text,
                       uint64_t digest, size_t view_size)
{
    sql_run(db, "UPDATE versions SET digest = ?, view_size = ? WHERE id = ?",
            PARAMETERS(parameter_hash(digest), parameter_hash(view_size), parameter_number(id)));
    texts_replace(db, packing, id, text);
}

void versions_rename(struct state_db *db, int64_t id, const char *name, enum version_state state)
{
    sql_run(db,
            "UPDATE versions SET name = ?1, state = ?2, ordinal = (SELECT"
            " coalesce(max(ordinal), 0) + 1 FROM versions AS other WHERE other.name = ?1"
            " AND other.collection = versions.collection AND other.state IN ('history', 'trash')"
            " AND other.time / 1000000000 = versions.time / 1000000000) WHERE id = ?3",
            PARAMETERS(parameter_string(name), parameter_state(state), parameter_number(id)));
}

void versions_delete(struct state_db *db, int64_t id)
{
    bases_keep_version(db, id);
    sql_run(db, "DELETE FROM versions WHERE id = ?", PARAMETERS(parameter_number(id)));
}

struct entry *versions_pin(struct state_db *db, struct entry *entry)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
    struct error error;
    if (entry_pin(&pinned, &error) == 0)
        return TAKE(pinned);
    state_db_fail(db, &error);
    return NULL;
}
