#include "state/bases.h"

#include "state/sql.h"
#include "state/versions.h"
#include "json/outline.h"
#include "json/strict.h"
#include "json/value.h"

void bases_note_commit(struct state_db *db, const struct change *change)
{
    sql_run(db,
            "INSERT INTO owner_bases VALUES (?1, ?2, ?3, ?3, ?4)"
            " ON CONFLICT (collection, name) DO UPDATE SET committed = ?4",
            PARAMETERS(KEY_PARAMETERS(change_key(change)),
                       parameter_hash(entry_digest(change->before)),
                       parameter_hash(entry_digest(change->after))));
}

void bases_note_read(struct state_db *db, struct entry_key key)
{
    sql_run(db, "UPDATE owner_bases SET read = committed WHERE collection = ? AND name = ?",
            PARAMETERS(KEY_PARAMETERS(key)));
}

void bases_note_overwritten(struct state_db *db, struct entry_key key, uint64_t digest,
                            uint64_t committed)
{
    sql_run(db, "INSERT OR REPLACE INTO owner_bases VALUES (?1, ?2, ?3, ?3, ?4)",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest), parameter_hash(committed)));
}

void bases_clear(struct state_db *db)
{
    sql_run(db, "DELETE FROM owner_bases WHERE 1", NULL);
}

void bases_forget(struct state_db *db, struct entry_key key)
{
    sql_run(db, "DELETE FROM owner_bases WHERE collection = ? AND name = ?",
            PARAMETERS(KEY_PARAMETERS(key)));
}

uint64_t bases_written(struct state_db *db, struct entry_key key, uint64_t otherwise)
{
    return (uint64_t)sql_number(
        db,
        "SELECT coalesce(max(written), ?3) FROM owner_bases WHERE collection = ?1 AND name = ?2",
        PARAMETERS(KEY_PARAMETERS(key), parameter_hash(otherwise)));
}

#define SELECT_BASES "SELECT collection, name, written, read, committed FROM owner_bases"

struct rows bases_select(struct state_db *db)
{
    return sql_query(db, SELECT_BASES, NULL);
}

struct rows bases_select_page(struct state_db *db, const struct row_pager *pager)
{
    return sql_query(
        db, SELECT_BASES " WHERE (collection, name) > (?, ?) ORDER BY 1, 2 LIMIT ?",
        PARAMETERS(KEY_PARAMETERS(row_pager_start(pager)), parameter_number(ROW_PAGE_SIZE)));
}

bool bases_find(struct state_db *db, struct entry_key key, struct owner_base *base)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, SELECT_BASES " WHERE collection = ? AND name = ?",
                                 PARAMETERS(KEY_PARAMETERS(key)));
    const bool is_found = bases_next(&rows, base);
    base->key = key;
    return is_found;
}

bool bases_next(struct rows *rows, struct owner_base *base)
{
    if (!rows_next(rows))
        return false;
    *base = (struct owner_base){rows_key(rows), rows_hash(rows, 2), rows_hash(rows, 3),
                                rows_hash(rows, 4)};
    return true;
}

static void text_keep(struct state_db *db, struct entry_key key, struct text text, uint64_t digest)
{
    if (text.data)
        sql_run(db, "INSERT OR REPLACE INTO base_texts VALUES (?, ?, ?, ?)",
                PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest), parameter_bytes(text)));
}

void bases_keep_text(struct state_db *db, struct entry_key key, struct entry *entry)
{
    CLEANUP(entry_drop) struct entry *pinned = versions_pin(db, entry);
    text_keep(db, key, entry_text(pinned), entry_digest(pinned));
}

void bases_keep_for_conflict(struct state_db *db, struct entry_key key, int64_t version,
                             struct text base)
{
    const uint64_t digest = json_digest(base);
    text_keep(db, key, base, digest);
    sql_run(db, "INSERT OR REPLACE INTO conflict_bases VALUES (?, ?)",
            PARAMETERS(parameter_number(version), parameter_hash(digest)));
}

uint64_t bases_of_conflict(struct state_db *db, int64_t version)
{
    return (uint64_t)sql_number(db, "SELECT digest FROM conflict_bases WHERE version = ?",
                                PARAMETERS(parameter_number(version)));
}

void bases_keep_version(struct state_db *db, int64_t id)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const bool is_base =
        sql_number(db,
                   "SELECT 1 FROM versions AS old WHERE id = ? AND state = 'history'"
                   " AND (EXISTS (SELECT 1 FROM owner_bases"
                   "  WHERE (collection, name) = (old.collection, old.name)"
                   "  AND old.digest IN (written, read)) OR old.digest = (SELECT base_digest"
                   "  FROM queue WHERE (collection, name) = (old.collection, old.name)"
                   "  ORDER BY sequence))",
                   PARAMETERS(parameter_number(id))) != 0;
    if (is_base && versions_read(db, id, &text) == 0)
        sql_run(db,
                "INSERT OR IGNORE INTO base_texts"
                " SELECT collection, name, digest, ? FROM versions WHERE id = ?",
                PARAMETERS(parameter_bytes(buffer_text(&text)), parameter_number(id)));
}

/* Null unless `text` is valid, and is an outline just if that is wanted. */
static struct entry *base_of(struct state_db *db, struct text text, uint64_t digest,
                             bool wants_outline)
{
    if (json_check(text, &(struct error){0}) < 0 ||
        wants_outline != (json_is_outline(text) && json_digest(text) != digest))
        return NULL;
    struct entry *const entry = entry_new(text);
    if (!entry)
        state_db_fail_no_memory(db);
    return entry;
}

/* Finds the kept text, or with `wants_outline` only what vacuum has left of it. */
static struct entry *kept_load(struct state_db *db, struct entry_key key, uint64_t digest,
                               bool wants_outline)
{
    CLEANUP(rows_close)
    struct rows rows =
        sql_query(db, "SELECT text FROM base_texts WHERE (collection, name, digest) = (?, ?, ?)",
                  PARAMETERS(KEY_PARAMETERS(key), parameter_hash(digest)));
    return digest != 0 && rows_next(&rows)
               ? base_of(db, rows_bytes(&rows, 0), digest, wants_outline)
               : NULL;
}

struct entry *bases_load(struct state_db *db, struct entry_key key, uint64_t digest)
{
    struct entry *entry = kept_load(db, key, digest, false);
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(rows_close) struct rows rows = versions_select_by_digest(db, key, digest);
    for (struct version version; !entry && digest != 0 && versions_next(&rows, &version);)
        if (versions_read(db, version.id, &text) == 0)
            entry = base_of(db, buffer_text(&text), digest, false);
    return entry;
}

struct entry *bases_load_for_merge(struct state_db *db, struct entry_key key, uint64_t digest,
                                   struct entry *ours, struct entry *theirs)
{
    struct entry *const whole = bases_load(db, key, digest);
    if (whole || !ours || !theirs)
        return whole;
    CLEANUP(entry_drop) struct entry *outline = kept_load(db, key, digest, true);
    if (!outline)
        return NULL;
    CLEANUP(entry_drop)
    struct entry *own = versions_pin(db, ours), *other = versions_pin(db, theirs);
    if (!own || !other)
        return NULL;
    const struct text sides[] = {entry_text(own), entry_text(other)};
    CLEANUP(buffer_release) struct buffer text = {0};
    json_outline_fill(&text, entry_text(outline), sides, COUNT_OF(sides));
    struct entry *const filled = text.failed ? NULL : entry_new(buffer_text(&text));
    if (!filled)
        state_db_fail_no_memory(db);
    return filled;
}

void bases_vacuum(struct state_db *db)
{
    sql_run(db, "DELETE FROM conflict_bases", NULL);
    bases_drop_texts(db, false);
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT rowid, text FROM base_texts", NULL);
    while (rows_next(&rows)) {
        const struct text text = rows_bytes(&rows, 1);
        CLEANUP(buffer_release) struct buffer outline = {0};
        if (json_check(text, &(struct error){0}) == 0)
            json_outline(&outline, text);
        if (outline.failed)
            state_db_fail_no_memory(db);
        sql_run(db, "UPDATE base_texts SET text = coalesce(?, '') WHERE rowid = ?",
                PARAMETERS(parameter_bytes(buffer_text(&outline)),
                           parameter_number(rows_number(&rows, 0))));
    }
}

void bases_drop_texts(struct state_db *db, bool all)
{
    if (all)
        sql_run(db, "DELETE FROM conflict_bases", NULL);
    sql_run(db,
            "DELETE FROM base_texts AS kept WHERE ? OR NOT (EXISTS (SELECT 1 FROM owner_bases"
            " WHERE (collection, name) = (kept.collection, kept.name)"
            " AND kept.digest IN (written, read)) OR digest IN (SELECT base_digest FROM queue)"
            " OR digest IN (SELECT digest FROM conflict_bases))",
            PARAMETERS(parameter_number(all)));
}
