#include "store/open/replay.h"

#include "base/clock.h"
#include "model/resolve.h"
#include "state/bases.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/commit/snapshot_writer.h"
#include "store/mutation.h"
#include "store/open/load_index.h"
#include "store/reconcile/append.h"
#include "store/reconcile/owner_knowledge.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"
#include "json/strict.h"

/* One name's queued changes, read as a chain of digests. */
struct chain {
    struct name directory;
    struct name name;
    uint64_t stored;         /* what the store holds now */
    uint64_t last;           /* what the last change leaves */
    bool starts_from_stored; /* a change that no commit has made starts from the store's version */
    bool is_uncommitted;     /* it has a change that no commit has made */
    uint64_t base;           /* what the first such change starts from */
    int32_t additions;
};

/* The text of a queued save, if state.db still has it whole. */
static struct entry *queued_entry(struct state_db *db, const struct slot *slot, uint64_t digest)
{
    CLEANUP(entry_drop) struct entry *entry = versions_load(db, slot_key(slot), VERSION_CURRENT);
    struct error error = {0};
    if (!entry || json_check(entry_text(entry), &error) < 0 || entry_digest(entry) != digest) {
        error_describe(&error, ERROR_STATE_DAMAGED,
                       "it is damaged (a queued save does not match its digest)");
        state_db_fail(db, &error);
        return NULL;
    }
    entry_set_gap(entry, entry_gap(slot->stored));
    if (!slot_entry_name(slot, entry))
        state_db_fail_no_memory(db);
    return TAKE(entry);
}

/* The slot shows `entry`, or none, and the next commit writes that. */
static void slot_requeue(struct store *store, struct slot *slot, struct entry *entry,
                         int32_t additions)
{
    CLEANUP(file_release) struct file file = {0};
    if (entry)
        file = index_plain_file(store, entry);
    slot_swap_file(slot, &file, SLOT_VACANT);
    slot->additions = additions;
    index_mark_dirty(&store->index, slot, store->queue.sequence);
}

/*
 * The owner changed an entry that has a queued save. Merges the two as if entryfs had been running.
 * False if the base is gone, or the merge gives no valid entry.
 */
static bool chain_merge(struct store *store, struct slot *slot, const struct chain *chain)
{
    struct state_db *const db = store->queue.db;
    const struct entry_key key = slot_key(slot);
    CLEANUP(entry_drop) struct entry *before = bases_load(db, key, chain->base);
    /* An owner that lacks earlier saves too started from what it last wrote. */
    const uint64_t written = bases_written(db, key, chain->base);
    if (before && undo_find(db, slot, written, before, slot->stored) != UNDO_NONE) {
        entry_drop(&before);
        before = bases_load(db, key, written);
    }
    CLEANUP(entry_drop) struct entry *saved = before ? queued_entry(db, slot, chain->last) : NULL;
    CLEANUP(entry_drop) struct entry *stored = saved ? versions_pin(db, slot->stored) : NULL;
    if (!stored)
        return false;
    const struct side base = side_of(before, AUTHOR_OWNER), ours = side_of(saved, AUTHOR_USER);
    const struct side theirs = side_of(stored, AUTHOR_OWNER_UNWATCHED);
    CLEANUP(buffer_release) struct buffer text = {0};
    const enum resolution resolution =
        resolve(&base, &ours, &theirs, slot->table->identity.type, &text);
    CLEANUP(entry_drop) struct entry *next = NULL;
    struct error error = {0};
    if (text.failed)
        state_db_fail_no_memory(db);
    if (text.failed || resolution == CONFLICT_THEIRS_WINS || resolution == RESOLVED_THEIRS)
        return resolution == RESOLVED_THEIRS;
    if (resolution != RESOLVED_MERGED && resolution != CONFLICT_MERGED)
        next = entry_ref(saved);
    else if (slot_entry_make(slot, stored, buffer_text(&text), &next, &error) < 0)
        state_db_fail(db, &error);
    else
        versions_retire(db, key, saved, VERSION_HISTORY, NO_CONFLICT);
    if (resolution == CONFLICT_OURS_WINS || resolution == CONFLICT_MERGED) {
        bases_keep_for_conflict(
            db, key, versions_retire(db, key, slot->stored, VERSION_HISTORY, LOST_THEIR_EDIT),
            base.text);
        record_conflict(store, key);
    }
    bases_keep_text(db, key, slot->stored);
    bases_note_overwritten(db, key, theirs.digest, theirs.digest);
    if (error.code == 0) {
        versions_add_current(db, key, next);
        slot_requeue(store, slot, next, chain->additions);
    }
    return true;
}

static void chain_replay(struct store *store, const struct chain *chain)
{
    struct state_db *const db = store->queue.db;
    const struct entry_key key = {chain->directory.string, chain->name.string};
    struct entry_table *const table = index_table(&store->index, key.directory);
    const struct side ours = {.digest = chain->last, .author = AUTHOR_USER};
    const struct side theirs = {.digest = chain->stored, .author = AUTHOR_OWNER_UNWATCHED};
    const enum resolution resolution =
        resolve(table && chain->starts_from_stored ? &theirs : NULL, &ours, &theirs,
                table ? table->identity.type : NULL, NULL);
    if (resolution == RESOLVED_EQUAL)
        return;
    struct slot *const slot = table ? entry_table_claim(table, key.name) : NULL;
    const bool may_merge = slot && slot->stored && chain->last && chain->is_uncommitted &&
                           !store->options.never_merges;
    if ((table && !slot) || !index_reserve_dirty(&store->index, 1)) {
        state_db_fail_no_memory(db);
    } else if (slot && resolution == RESOLVED_OURS) {
        CLEANUP(entry_drop)
        struct entry *entry = chain->last ? queued_entry(db, slot, chain->last) : NULL;
        slot_requeue(store, slot, entry, chain->additions);
    } else if (!may_merge || !chain_merge(store, slot, chain)) {
        versions_mark_conflict(db, key);
        store_log(store, LOG_WARNING,
                  "%s/%s: conflict; the store changed under a queued save, which is in .history "
                  "or .trash",
                  key.directory, key.name);
    }
}

/* The changes up to `committed` reached the store, whatever has happened to it since. */
static void chains_replay(struct store *store, uint64_t committed)
{
    CLEANUP(rows_close) struct rows rows = journal_select_by_entry(store->queue.db);
    struct chain chain = {0};
    for (struct journal_record record; journal_next(&rows, &record);) {
        if (strcmp(record.key.name, chain.name.string) != 0 ||
            strcmp(record.key.directory, chain.directory.string) != 0) {
            chain_replay(store, &chain);
            const struct slot *const slot = index_slot(&store->index, record.key);
            chain = (struct chain){.directory = name_copy(record.key.directory),
                                   .name = name_copy(record.key.name),
                                   .stored = slot ? entry_digest(slot->stored) : 0};
        }
        chain.last = record.digest;
        if (record.sequence > committed) {
            chain.starts_from_stored |= record.base_digest == chain.stored;
            chain.base = chain.is_uncommitted ? chain.base : record.base_digest;
            chain.is_uncommitted = true;
            chain.additions += record.additions;
        }
    }
    chain_replay(store, &chain);
}

/* Leaves the journal with one change for each entry that differs from the store's. */
static void journal_replay(struct store *store, uint64_t through)
{
    struct queue *const queue = &store->queue;
    const uint64_t last = journal_last(queue->db);
    queue->sequence = last > through ? last : through;
    if (last == 0)
        return;
    const bool is_piecewise = store->commits.backend->class->is_piecewise;
    if (is_piecewise)
        journal_drop_chain(queue->db, store->commits.applied);
    chains_replay(store, is_piecewise ? 0 : store->commits.applied);
    journal_clear(queue->db);
    for (size_t i = 0; i < store->index.dirty_count; i++) {
        struct slot *const slot = store->index.dirty[i];
        index_mark_dirty(
            &store->index, slot,
            queue_append(queue, slot, slot->stored, slot->file.entry, slot->additions));
    }
}

/*
 * Committed saves that the owner took back while entryfs was not running. Whether it had seen them
 * cannot be known, so they are conflicts.
 */
static void undone_saves_mark(struct store *store)
{
    struct state_db *const db = store->queue.db;
    bool has_written = false;
    struct rows rows = bases_select(db);
    for (struct owner_base base; bases_next(&rows, &base);) {
        struct entry_table *const table = index_table(&store->index, base.key.directory);
        const struct slot *const slot = table ? entry_table_claim(table, base.key.name) : NULL;
        if (table && !slot)
            state_db_fail_no_memory(db);
        if (!slot || slot_is_dirty(slot) || entry_digest(slot->stored) == base.committed)
            continue;
        has_written = true;
        /* A crash can come between a commit and its row, so the last save may be a later one. */
        CLEANUP(entry_drop) struct entry *saved = versions_load(db, base.key, VERSION_CURRENT);
        if (entry_digest(saved) == base.committed && !store->options.never_merges &&
            undo_find(db, slot, base.written, saved, slot->stored) != UNDO_NONE) {
            CLEANUP(entry_drop) struct entry *before = bases_load(db, base.key, base.written);
            versions_mark_conflict(db, base.key);
            if (before && saved)
                bases_keep_for_conflict(db, base.key, versions_find(db, base.key, VERSION_CURRENT),
                                        entry_text(before));
            record_conflict(store, base.key);
        }
    }
    rows_close(&rows);
    if (has_written)
        bases_clear(db);
}

int replay_check_intent(struct store *store, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    struct intent intent;
    uint64_t through = 0;
    const bool has_intent =
        journal_intent(queue_begin(&store->queue, STATE_DB_READ), &intent, &through);
    int result = queue_end(&store->queue, error);
    if (result == 0 && has_intent)
        result = backend->class->was_committed(backend, &intent, error);
    store->commits.applied = result > 0 ? through : 0;
    return result;
}

int replay(struct store *store, bool state_is_lost, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    /* Nobody else can see the store yet, so the index's lock may be held across I/O this once. */
    struct lock *locked = lock_take(&store->index.lock);
    state_db_begin(db, journal_last(db) > 0 ? STATE_DB_DURABLE : STATE_DB_LAZY);
    struct intent recorded;
    uint64_t through = 0;
    const struct intent *const intent = journal_intent(db, &recorded, &through) ? &recorded : NULL;
    recorder_open(store);
    index_load_slots(store);
    journal_replay(store, through);
    index_load_files(store);
    undone_saves_mark(store);
    index_load_trash(store);
    const size_t queued = store->index.dirty_count;
    store->progress.marks.due = queued > 0 ? store->queue.sequence : 0;
    lock_release(&locked);
    const int result =
        queue_end(&store->queue, error) < 0 ? error->code : append_resume(store, error);
    if (result < 0 || !store->info.is_writable || store->keeper.defers_recovery)
        return result;
    if (queued > 0)
        store_log(store, LOG_NOTICE, "replaying %zu queued changes", queued);
    snapshot_clear_temporary(store);
    struct backend *const backend = store->commits.backend;
    return backend->class->recover(backend, intent, state_is_lost, error);
}

/* Keeps the entry as a conflict if need be. Returns 1 if it is to be saved instead. */
static int overwritten_entry_resolve(struct store *store, struct entry_key key, struct entry *entry,
                                     const struct entry_type *type, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_DURABLE);
    const struct slot *const slot = index_slot(&store->index, key);
    const struct side ours = side_of(slot ? slot->file.entry : NULL, AUTHOR_USER);
    const struct side theirs = side_of(entry, AUTHOR_OWNER);
    /*
     * A version that we once had is not a change by the owner. A name that we never had is the
     * owner's addition.
     */
    const bool is_addition =
        index_table(&store->index, key.directory) &&
        !(slot && (slot->file.serial || slot_is_trashed(slot) || slot->stored));
    const struct side *const base = versions_include(db, key, theirs.digest) ? &theirs
                                    : is_addition                            ? &ours
                                                                             : NULL;
    const enum resolution resolution = resolve(base, &ours, &theirs, type, NULL);
    if (resolution == CONFLICT_OURS_WINS)
        versions_retire(db, key, entry, VERSION_HISTORY, LOST_THEIR_EDIT);
    return queue_end(&store->queue, error) < 0 ? error->code : resolution == RESOLVED_THEIRS;
}

int replay_overwritten(struct store *store, const struct image *theirs, struct error *error)
{
    struct actor owner = actor_of(SOURCE_OWNER, "owner");
    for (size_t c = 0; c < theirs->count; c++) {
        const struct collection *const collection = &theirs->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            struct entry *const entry = collection->items[i].entry;
            const struct save save = {.key = {collection->directory.string, entry_name(entry)},
                                      .value = entry_text(entry),
                                      .actor = &owner,
                                      .attributes = store_default_attributes(store, clock_now())};
            const int result =
                overwritten_entry_resolve(store, save.key, entry, collection->identity.type, error);
            if (result < 0 || (result > 0 && store_save(store, &save, &(uint64_t){0}, error) < 0))
                return error->code;
        }
    }
    return 0;
}
