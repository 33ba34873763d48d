#include "store/commit/piecewise.h"

#include "state/journal.h"
#include "store/commit/snapshot_writer.h"
#include "store/reconcile/updates.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* One slot's queued change. */
struct piece {
    struct slot *slot;
    bool is_removal;
    int result;
};

struct pass {
    struct store *store;
    struct piece *pieces;
    size_t count;
    uint64_t through;
};

static void pass_release(struct pass *pass)
{
    free(pass->pieces);
}

/*
 * Removals come last: what was moved must be in its new place before it leaves the old one. The
 * rest go by name, which for ids that begin with a time puts an entry after one that it builds on.
 */
static int piece_compare(const void *left, const void *right)
{
    const struct piece *const a = left, *const b = right;
    return a->is_removal != b->is_removal ? a->is_removal - b->is_removal
                                          : strcmp(a->slot->name, b->slot->name);
}

static int pass_capture(struct pass *pass, struct error *error)
{
    struct store *const store = pass->store;
    const struct live_index *const index = &store->index;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    pass->through = store->queue.sequence;
    pass->pieces = calloc(index->dirty_count + 1, sizeof *pass->pieces);
    if (!pass->pieces)
        return error_no_memory(error);
    for (size_t i = 0; i < index->dirty_count; i++) {
        struct slot *const slot = index->dirty[i];
        if (slot->state != SLOT_DELETING)
            pass->pieces[pass->count++] = (struct piece){slot, slot->state != SLOT_LIVE, 0};
    }
    qsort(pass->pieces, pass->count, sizeof *pass->pieces, piece_compare);
    return commit_postpone_deferred_deletes(store, error);
}

/* The base, with `entry` in the slot's place. False without memory. */
static bool changeset_make(struct changeset *changeset, struct image *base, const struct slot *slot,
                           struct entry *entry)
{
    *changeset = (struct changeset){.before = image_ref(base), .after = image_copy(base)};
    if (!changeset->after)
        return false;
    struct collection *const collection =
        image_collection(changeset->after, slot->table->directory.string);
    for (size_t i = 0; i < collection->count; i++)
        if (collection->items[i].entry == slot->stored)
            entry_assign(&collection->items[i].entry, entry);
    collection_sweep(collection);
    return (slot->stored || collection_add_item(collection, (struct item){entry, 0})) &&
           changeset_add(changeset, (struct change){collection, slot->stored, entry});
}

static int entry_write(struct store *store, struct slot *slot, struct entry *entry,
                       uint64_t sequence, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    CLEANUP(changeset_release) struct changeset changeset = {0};
    if (!changeset_make(&changeset, store->index.base, slot, entry))
        return error_no_memory(error);
    if (snapshot_write_if_due(store, store->index.base, error) < 0)
        return error->code;
    bool is_applied = false;
    store->commits.through = sequence;
    const int result = backend->class->commit(backend, &changeset, &is_applied, error);
    if (!is_applied)
        return result;
    progress_note_written(&store->progress, entry_size(entry));
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    slot->stored = entry;
    index_set_base(&store->index, changeset.after);
    store->commits.must_tidy = true;
    return result;
}

/* Lazily: if this is lost, the next opening learns from the intent that the change was made. */
static int entry_dequeue(struct store *store, struct slot *slot, uint64_t sequence,
                         struct error *error)
{
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    state_db_begin(store->queue.db, STATE_DB_LAZY);
    journal_drop(store->queue.db, slot_key(slot), sequence);
    if (state_db_end(store->queue.db, error) < 0)
        return error->code;
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    if (slot_activity(slot)->sequence == sequence)
        index_mark_slot_clean(&store->index, slot);
    return 0;
}

/* How the addition that a rename of this entry made has fared. A rename leaves no trash. */
static int move_outcome(const struct pass *pass, const struct slot *source)
{
    int result = 0;
    for (size_t i = 0; source->state == SLOT_VACANT && i < pass->count; i++) {
        const struct piece *const piece = &pass->pieces[i];
        const bool has_its_name = strcmp(piece->slot->name, source->name) == 0;
        if (!piece->is_removal && !piece->slot->stored && piece->result < 0 &&
            (has_its_name || result == 0))
            result = has_its_name && piece->result == ERROR_INVALID ? ERROR_INVALID : ERROR_BUSY;
    }
    return result;
}

static int piece_commit(const struct pass *pass, const struct piece *piece, struct error *error)
{
    struct store *const store = pass->store;
    struct slot *const slot = piece->slot;
    struct lock *locked = lock_take(&store->queue.lock);
    const uint64_t sequence = slot_activity(slot)->sequence;
    CLEANUP(entry_drop) struct entry *entry = entry_ref(slot->file.entry);
    /* What has become a removal since the capture is left to the next pass, which has its move. */
    const bool is_due =
        sequence > 0 && slot->state != SLOT_DELETING && (entry || sequence <= pass->through);
    int result = entry ? 0 : move_outcome(pass, slot);
    lock_release(&locked);
    if (!is_due)
        return 0;
    if (result < 0)
        error_describe(error, result, "it has not arrived in its new place; see 'entryfs status'");
    else if (entry != slot->stored)
        result = entry_write(store, slot, entry, sequence, error);
    struct error failure = {0};
    if (result == ERROR_INVALID && updates_withdraw(store, slot, sequence, error, &failure) < 0)
        *error = failure;
    if (result < 0 || entry_dequeue(store, slot, sequence, error) < 0)
        return error->code;
    struct backend *const backend = store->commits.backend;
    result = backend->class->confirm(backend, error);
    progress_note_done(&store->progress, sequence);
    return result;
}

static void queue_size_renew(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    store->queue.size = (struct queue_size){.changes = store->index.dirty_count};
    for (size_t i = 0; i < store->index.dirty_count; i++)
        store->queue.size.bytes += entry_size(store->index.dirty[i]->file.entry);
}

int piecewise_commit(struct store *store, struct error *error)
{
    CLEANUP(pass_release) struct pass pass = {.store = store};
    if (commit_refresh(store, error) < 0 || pass_capture(&pass, error) < 0)
        return error->code;
    /* A refresh syncs what a rewrite could not. */
    store->commits.is_unsynced = false;
    int result = 0;
    for (size_t i = 0; i < pass.count; i++) {
        struct error failure = {0};
        pass.pieces[i].result = piece_commit(&pass, &pass.pieces[i], &failure);
        if (pass.pieces[i].result < 0 &&
            (result == 0 ||
             (backend_error_is_passing(result) && !backend_error_is_passing(failure.code)))) {
            result = failure.code;
            *error = failure;
        }
    }
    queue_size_renew(store);
    progress_set_size(&store->progress, store->commits.backend->size, false);
    if (result == 0)
        progress_set_committed(&store->progress, pass.through);
    return result;
}
