#include "store/imports/bases.h"

#include "state/bases.h"
#include "state/imported.h"
#include "state/versions.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"
#include "json/outline.h"
#include "json/strict.h"

#include <stdlib.h>

void import_base_release(struct import_base *base)
{
    entry_drop(&base->entry);
    *base = (struct import_base){0};
}

void arrival_release(struct arrival *arrival)
{
    entry_drop(&arrival->result);
    entry_drop(&arrival->base);
    entry_drop(&arrival->loser);
    entry_drop(&arrival->loser_base);
    import_base_release(&arrival->former);
    buffer_release(&arrival->disputed);
    *arrival = (struct arrival){0};
}

void arrivals_release(struct arrivals *arrivals)
{
    for (size_t i = 0; i < arrivals->count; i++)
        arrival_release(&arrivals->items[i]);
    free(arrivals->items);
    *arrivals = (struct arrivals){0};
}

/* An entry, with what is needed to look up its base. */
struct subject {
    struct state_db *db;
    struct entry_key key;
    const struct entry_type *type;
    struct entry *present; /* loaded */
};

static int64_t updated_of(const struct entry_type *type, struct text entry)
{
    int64_t time = INT64_MIN;
    if (entry.data)
        entry_type_updated(type, entry, &time);
    return time;
}

/* Null for text that is missing or damaged. */
static struct entry *entry_of(struct state_db *db, struct text text)
{
    if (!text.data || json_check(text, &(struct error){0}) < 0)
        return NULL;
    struct entry *const entry = entry_new(text);
    if (!entry)
        state_db_fail_no_memory(db);
    return entry;
}

static struct entry *version_load(struct state_db *db, int64_t id)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    return versions_read(db, id, &text) == 0 ? entry_of(db, buffer_text(&text)) : NULL;
}

/*
 * An edit leaves the update time alone, and a later export changes it. So what came in is the first
 * of the latest versions that share one time, unless the history has already dropped that.
 */
static struct import_base base_guess(const struct subject *subject)
{
    CLEANUP(entry_drop) struct entry *first = NULL;
    size_t count = 0, first_index = 0;
    int64_t time = INT64_MIN;
    CLEANUP(rows_close)
    struct rows rows = versions_select(subject->db, VERSIONS_HISTORY, subject->key);
    for (struct version version; versions_next(&rows, &version);) {
        if (version.conflict != NO_CONFLICT)
            continue;
        CLEANUP(entry_drop) struct entry *entry = version_load(subject->db, version.id);
        const int64_t updated = updated_of(subject->type, entry_text(entry));
        if (entry && (!first || updated != time)) {
            first_index = first ? count : 0;
            entry_assign(&first, entry);
            time = updated;
        }
        count++;
    }
    /* A version that was saved through the mount is an edit, whatever its time. */
    if (!first || (time != updated_of(subject->type, entry_text(subject->present)) &&
                   !versions_find(subject->db, subject->key, VERSION_CURRENT)))
        entry_assign(&first, subject->present);
    else if (first_index == 0 && count >= HISTORY_KEPT)
        entry_drop(&first);
    return (struct import_base){entry_digest(first), entry_ref(first), true};
}

static void base_find(const struct subject *subject, struct import_base *base)
{
    CLEANUP(rows_close) struct rows rows = imported_select(subject->db, subject->key);
    struct imported row;
    if (!imported_next(&rows, &row)) {
        *base = base_guess(subject);
        return;
    }
    const int64_t updated = updated_of(subject->type, entry_text(subject->present));
    /* Where the messages give the time, deleting the last one makes the entry older too. */
    const bool has_gone_back = updated < row.updated && !subject->type->find_time;
    *base = (struct import_base){row.digest, NULL, row.is_guess};
    if (row.digest == entry_digest(subject->present))
        base->entry = entry_ref(subject->present);
    else if (row.text.data && has_gone_back)
        base->digest = 0;
    else if (row.text.data)
        base->entry = entry_of(subject->db, row.text);
    else if (row.digest != 0 && updated != row.updated) /* another export took its place */
        *base = base_guess(subject);
}

static void base_put(const struct subject *subject, const struct import_base *base,
                     uint64_t replaced)
{
    const struct text text = entry_text(base->entry);
    imported_put(subject->db,
                 &(struct imported){.key = subject->key,
                                    .replaced = replaced,
                                    /* Without its text, a digest would tell nothing more. */
                                    .digest = text.data ? base->digest : 0,
                                    .updated = updated_of(subject->type, text),
                                    .is_guess = base->is_guess,
                                    .text = text});
}

int store_find_import_base(struct store *store, struct entry_key key, struct entry *present,
                           struct import_base *base, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    const struct entry_table *const table = index_table(&store->index, key.directory);
    import_base_release(base);
    if (table)
        base_find(&(struct subject){db, key, table->identity.type, present}, base);
    return queue_end(&store->queue, error);
}

/* ---- Recording an import ---- */

static void arrival_record(struct store *store, struct entry_key key, const struct arrival *arrival)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = index_slot(&store->index, key);
    if (!slot)
        return;
    const struct subject subject = {db, key, slot->table->identity.type, NULL};
    const struct text text = entry_text(arrival->base);
    const uint64_t digest = entry_digest(arrival->base);
    /* An owner removes facts while entryfs is not running, when nobody could copy the text. */
    const bool keeps_text = subject.type->facts || digest != entry_digest(slot->file.entry);
    imported_forget(db, key);
    imported_put(db, &(struct imported){.key = key,
                                        .digest = digest,
                                        .updated = updated_of(subject.type, text),
                                        .text = keeps_text ? text : TEXT_NONE});
    if (arrival->replaced != 0 &&
        (subject.type->facts || arrival->former.digest != arrival->replaced))
        base_put(&subject, &arrival->former, arrival->replaced);
    if (!arrival->loser)
        return;
    const int64_t version =
        versions_retire(db, key, arrival->loser, VERSION_HISTORY, LOST_THEIR_EDIT);
    if (arrival->loser_base)
        bases_keep_for_conflict(db, key, version, entry_text(arrival->loser_base));
    record_conflict(store, key);
}

static bool arrivals_have_news(const struct arrivals *arrivals, size_t count)
{
    for (size_t c = 0; c < count; c++)
        for (size_t i = 0; i < arrivals[c].count; i++)
            if (arrivals[c].items[i].base)
                return true;
    return false;
}

int store_record_arrivals(struct store *store, const struct arrivals *arrivals, size_t count,
                          struct error *error)
{
    if (!arrivals_have_news(arrivals, count))
        return 0;
    queue_begin(&store->queue, STATE_DB_DURABLE);
    for (size_t c = 0; c < count; c++) {
        for (size_t i = 0; i < arrivals[c].count; i++) {
            const struct arrival *const arrival = &arrivals[c].items[i];
            const char *const name = arrival->base ? entry_name(arrival->result) : NULL;
            if (name)
                arrival_record(store, (struct entry_key){arrivals[c].directory.string, name},
                               arrival);
        }
    }
    struct lock *locked = lock_take(&store->index.lock);
    store->index.serial++; /* the views cache by this */
    lock_release(&locked);
    return queue_end(&store->queue, error);
}

/* ---- Following other changes ---- */

/* The slot's entry, or the one in its trash, loaded. Null if it has neither. */
static struct entry *slot_last_entry(struct state_db *db, const struct slot *slot)
{
    if (slot->state == SLOT_TRASHED)
        return versions_load(db, slot_key(slot), VERSION_TRASH);
    CLEANUP(entry_drop) struct entry *entry = entry_ref(slot_committed_entry(slot));
    struct error error;
    if (entry_pin(&entry, &error) == 0)
        return TAKE(entry);
    state_db_fail(db, &error);
    return NULL;
}

static bool has_row(struct state_db *db, struct entry_key key)
{
    CLEANUP(rows_close) struct rows rows = imported_select(db, key);
    return imported_next(&rows, &(struct imported){0});
}

/*
 * Copies the base's text while it can still be had. Any entry of an export came in at some time, so
 * those get a row too. With `is_edited` false, does so only if the entry differs from its base.
 */
static void base_keep(struct store *store, const struct slot *slot, bool is_edited)
{
    struct state_db *const db = store->queue.db;
    const struct entry_key key = slot_key(slot);
    if (!(format_is_export(store->info.format) || has_row(db, key)) || imported_has_text(db, key))
        return;
    CLEANUP(entry_drop) struct entry *present = slot_last_entry(db, slot);
    CLEANUP(import_base_release) struct import_base base = {0};
    const struct subject subject = {db, key, slot->table->identity.type, present};
    if (!present)
        return;
    base_find(&subject, &base);
    if (is_edited || base.digest != entry_digest(present))
        base_put(&subject, &base, 0);
}

/* Whether someone has put a later export in place of the store. */
static bool is_later_export(const struct store *store, const struct slot *slot, struct entry *next)
{
    const struct entry_type *const type = slot->table->identity.type;
    int64_t before = INT64_MAX, after = INT64_MIN;
    return format_is_export(store->info.format) && slot->file.entry &&
           entry_updated(slot->file.entry, type, &before) && entry_updated(next, type, &after) &&
           after > before;
}

void import_bases_follow(struct store *store, const struct slot *slot, struct entry *next,
                         enum replacer replacer)
{
    struct state_db *const db = store->queue.db;
    const struct entry_key key = slot_key(slot);
    if (slot->state == SLOT_VACANT || (!next && replacer != REPLACER_ERASING))
        return;
    if (!next || (replacer == REPLACER_OUTSIDE && is_later_export(store, slot, next)))
        imported_forget(db, key);
    else if (replacer == REPLACER_ERASING)
        imported_change_digest(db, key, entry_digest(slot->file.entry), entry_digest(next));
    else if (replacer == REPLACER_REWRITE)
        imported_roll_back(db, key, entry_digest(next));
    else
        base_keep(store, slot, true);
}

static bool has_history(struct state_db *db, struct entry_key key)
{
    CLEANUP(rows_close) struct rows rows = versions_select_recent(db, key, 1);
    return versions_next(&rows, &(struct version){0});
}

void import_bases_vacuum(struct store *store)
{
    struct state_db *const db = store->queue.db;
    /* The history is about to go, so this is the last chance to guess from it. */
    if (format_is_export(store->info.format))
        for (struct slot_cursor at = {.index = &store->index}; index_next_slot(&at);)
            if (at.slot->state == SLOT_LIVE && has_history(db, slot_key(at.slot)))
                base_keep(store, at.slot, false);
    CLEANUP(rows_close) struct rows rows = imported_select_all(db);
    for (struct imported row; imported_next(&rows, &row);) {
        const struct slot *const slot = index_slot(&store->index, row.key);
        if (row.replaced != 0 || !slot || slot->state != SLOT_LIVE) {
            imported_delete(db, row.id);
        } else if (row.text.data) {
            CLEANUP(buffer_release) struct buffer outline = {0};
            json_outline(&outline, row.text);
            if (outline.failed)
                state_db_fail_no_memory(db);
            imported_set_text(db, row.id, buffer_text(&outline), row.digest);
        }
    }
}
