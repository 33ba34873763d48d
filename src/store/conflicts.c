#include "store/conflicts.h"

#include "base/clock.h"
#include "model/merge_file.h"
#include "state/bases.h"
#include "state/versions.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/store_struct.h"

static bool side_has_lost(enum conflict_side side, enum conflict conflict)
{
    return side == SIDE_OURS ? conflict == LOST_SAVE || conflict == LOST_DELETE
                             : conflict == LOST_THEIR_EDIT || conflict == LOST_THEIR_DELETE;
}

/* Makes `*entry` what it would be if the version that lost had won. */
static void loser_apply(struct state_db *db, const struct version *version,
                        const struct entry_type *type, struct entry **entry)
{
    if (version->conflict == LOST_DELETE || version->conflict == LOST_THEIR_DELETE) {
        entry_drop(entry);
        return;
    }
    CLEANUP(entry_drop) struct entry *loser = bases_load(db, version->key, version->digest);
    CLEANUP(entry_drop)
    struct entry *base = bases_load(db, version->key, bases_of_conflict(db, version->id));
    CLEANUP(buffer_release) struct buffer merged = {0};
    const struct json_sides sides = {entry_text(base), entry_text(*entry), entry_text(loser)};
    if (type && base && *entry && loser &&
        merge_entry(sides, type, JSON_MERGE_THEIRS, &merged) != MERGE_REFUSED) {
        entry_drop(&loser);
        loser = entry_new(buffer_text(&merged));
    }
    if (!loser || merged.failed)
        state_db_fail_no_memory(db);
    entry_assign(entry, loser);
}

/* A change that does not come through the mount has to be announced to it. */
static int entry_replace(struct store *store, struct entry_key key, const struct file *present,
                         const struct entry *entry, struct error *error)
{
    struct actor actor = actor_of(SOURCE_COMMAND, "resolve");
    struct save save = {key, entry_text(entry), .actor = &actor, .base = entry_text(present->entry),
                        .attributes = store_default_attributes(store, 0)};
    if (present->serial)
        save.attributes = present->attributes;
    save.attributes.modified = save.attributes.changed = clock_now();
    if ((entry ? store_save(store, &save, &(uint64_t){0}, error)
               : store_remove(store, key, false, &actor, &(uint64_t){0}, error)) < 0)
        return error->code;
    if (store->listener.changed) {
        store->listener.changed(store->listener.context, key);
        store->listener.changed(store->listener.context, (struct entry_key){key.directory, NULL});
    }
    return 0;
}

int store_settle_conflicts(struct store *store, struct entry_key key, enum conflict_side side,
                           struct error *error)
{
    /* No outside change comes in meanwhile, to make a conflict that nobody has looked at. */
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    CLEANUP(file_release) struct file present = {0};
    struct identity identity = {0};
    store_find(store, key, &present);
    store_mark_seen(store, key);
    store_describe(store, key.directory, &identity, NULL);
    if (entry_pin(&present.entry, error) < 0)
        return error->code;

    CLEANUP(entry_drop) struct entry *entry = entry_ref(present.entry);
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    struct rows rows = versions_select(db, VERSIONS_CONFLICTS, key);
    for (struct version version; versions_next(&rows, &version);)
        if (side_has_lost(side, version.conflict))
            loser_apply(db, &version, identity.type, &entry);
    rows_close(&rows);
    const bool changes = !entry_equal(entry, present.entry);
    if (queue_end(&store->queue, error) < 0 ||
        (changes && entry_replace(store, key, &present, entry, error) < 0))
        return error->code;
    versions_clear_conflict(queue_begin(&store->queue, STATE_DB_DURABLE), key, 0);
    return queue_end(&store->queue, error) < 0 ? error->code : changes;
}
