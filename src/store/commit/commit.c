/*
 * One commit: take in outside changes, capture the queue as a batch, hand that to the backend, and
 * only then shorten the queue. Saves go on meanwhile, and belong to the next batch.
 */
#include "store/commit/commit.h"

#include "base/clock.h"
#include "state/appends.h"
#include "state/bases.h"
#include "state/journal.h"
#include "store/commit/piecewise.h"
#include "store/commit/snapshot_writer.h"
#include "store/index/capture.h"
#include "store/reconcile.h"
#include "store/reconcile/append.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* How often a commit starts over because the owner wrote first, before it gives way. */
#define COMMIT_TRIES 4
/* The owner gives up after 500 ms, so only a commit this quick may hold its lock throughout. */
#define QUICK_COMMIT (50 * MILLISECOND)

/* What a commit took from one slot. */
struct taken {
    struct slot *slot;
    struct entry *entry; /* borrowed from the batch's image */
    int32_t additions;
};

struct batch {
    struct changeset changeset;
    uint64_t through;
    struct taken *taken;
    size_t count;
    struct text *ids; /* the summary's two lists */
    struct commit_summary summary;
    struct queue_size size;
};

static void batch_release(struct batch *batch)
{
    changeset_release(&batch->changeset);
    free(batch->taken);
    free(batch->ids);
}

int commit_postpone_deferred_deletes(struct store *store, struct error *error)
{
    struct live_index *const index = &store->index;
    struct queue *const queue = &store->queue;
    uint64_t sequence = queue->sequence;
    state_db_begin(queue->db, STATE_DB_LAZY);
    for (size_t i = 0; i < index->dirty_count; i++)
        if (index->dirty[i]->state == SLOT_DELETING)
            journal_renumber(queue->db, slot_activity(index->dirty[i])->sequence, ++sequence);
    if (state_db_end(queue->db, error) < 0)
        return error->code;
    CLEANUP(lock_release) struct lock *locked = lock_take(&index->lock);
    for (size_t i = 0; i < index->dirty_count; i++)
        if (index->dirty[i]->state == SLOT_DELETING)
            index_mark_dirty(index, index->dirty[i], ++queue->sequence);
    return 0;
}

/* False without memory. */
static bool batch_take(struct batch *batch, struct slot *slot, struct text *deleted,
                       struct text *present)
{
    struct entry *const entry = slot_committed_entry(slot);
    const struct image *const image = batch->changeset.after;
    struct commit_summary *const summary = &batch->summary;
    batch->taken[batch->count++] = (struct taken){slot, entry, slot->additions};
    summary->additions += slot->additions;
    if (!entry != !slot->stored && image->format->bookkeep) {
        const struct text id =
            identity_id(&slot->table->identity, entry_text(entry ? entry : slot->stored), NULL);
        if (id.data && entry)
            present[summary->present_count++] = id;
        else if (id.data && slot_is_trashed(slot))
            deleted[summary->deleted_count++] = id;
    }
    const struct collection *const collection =
        image_collection(batch->changeset.before, slot->table->directory.string);
    return entry == slot->stored ||
           changeset_add(&batch->changeset, (struct change){collection, slot->stored, entry});
}

static int batch_capture(struct store *store, struct batch *batch, struct error *error)
{
    struct live_index *const index = &store->index;
    const bool is_unordered = store->commits.backend->class->is_unordered;
    CLEANUP(capture_release) struct capture capture = {.index = index, .for_commit = true};
    if (!is_unordered)
        capture_ahead(&capture);
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    const size_t count = index->dirty_count;
    struct image *const after = is_unordered ? capture_unordered(index) : capture_finish(&capture);
    *batch = (struct batch){.changeset = {.before = image_ref(index->base), .after = after},
                            .through = store->queue.sequence,
                            .taken = calloc(count + 1, sizeof *batch->taken),
                            .ids = calloc(2 * count + 1, sizeof *batch->ids),
                            .size = store->queue.size};
    if (!batch->changeset.after || !batch->taken || !batch->ids)
        return error_no_memory(error);
    batch->summary = (struct commit_summary){
        .deleted = batch->ids, .present = batch->ids + count, .now = clock_now()};
    for (size_t i = 0; i < count; i++)
        if (!batch_take(batch, index->dirty[i], batch->ids, batch->ids + count))
            return error_no_memory(error);
    return commit_postpone_deferred_deletes(store, error);
}

/* The store file now holds the batch. */
static void batch_adopt(struct store *store, const struct batch *batch)
{
    const int64_t now = clock_now();
    /* A digest is kept once computed, so this spares computing it under the locks. */
    for (size_t i = 0; i < batch->count; i++)
        entry_digest(batch->taken[i].slot->stored);
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    for (size_t i = 0; i < batch->count; i++) {
        const struct taken *const taken = &batch->taken[i];
        if (entry_digest(taken->slot->stored) != entry_digest(taken->entry))
            slot_remember(taken->slot, now, now - RACE_WINDOW);
        taken->slot->stored = taken->entry;
        taken->slot->additions -= taken->additions;
        store->commits.must_tidy |= !taken->entry;
    }
    index_set_base(&store->index, batch->changeset.after);
    if (store->commits.backend->class->is_unordered)
        store->index.spare = image_ref(batch->changeset.before);
    store->queue.size.growth -= batch->size.growth;
}

/* Lazily: if this is lost, the next opening finds the batch in the store file. */
static int batch_dequeue(struct store *store, const struct batch *batch, struct error *error)
{
    struct queue *const queue = &store->queue;
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&queue->lock);
    state_db_begin(queue->db, STATE_DB_LAZY);
    journal_trim(queue->db, batch->through);
    appends_clear_late(queue->db);
    if (state_db_end(queue->db, error) < 0)
        return error->code;
    queue->size.changes -= batch->size.changes;
    queue->size.bytes -= batch->size.bytes;
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    index_mark_clean(&store->index, batch->through);
    return 0;
}

static int bases_mark_read(struct queue *queue, struct error *error)
{
    for (struct row_pager pager = {0}; row_pager_next(&pager);) {
        struct state_db *const db = queue_begin(queue, STATE_DB_LAZY);
        struct rows rows = bases_select_page(db, &pager);
        for (struct owner_base base; bases_next(&rows, &base);) {
            row_pager_note(&pager, base.key);
            if (base.read == base.committed)
                continue;
            const struct name directory = name_copy(base.key.directory);
            const struct name name = name_copy(base.key.name);
            bases_note_read(db, (struct entry_key){directory.string, name.string});
        }
        rows_close(&rows);
        if (queue_end(queue, error) < 0)
            return error->code;
    }
    return 0;
}

static int bases_add(struct queue *queue, const struct changeset *changeset, struct error *error)
{
    CLEANUP(pointer_free) struct change *changes = changeset_sorted(changeset);
    if (!changes)
        return error_no_memory(error);
    for (size_t i = 0; i < changeset->count; i++) {
        /* A digest is kept once computed, so this spares computing it under the lock. */
        entry_digest(changes[i].before);
        entry_digest(changes[i].after);
    }
    for (size_t done = 0; done < changeset->count;) {
        struct state_db *const db = queue_begin(queue, STATE_DB_LAZY);
        for (const size_t end = slice_end(done, changeset->count, ROW_PAGE_SIZE); done < end;
             done++)
            bases_note_commit(db, &changes[done]);
        if (queue_end(queue, error) < 0)
            return error->code;
    }
    return 0;
}

/* Lazily: without these rows, an owner that missed the commit undoes it as an ordinary change. */
static void bases_record(struct store *store, const struct changeset *changeset)
{
    const bool was_read = !store->commits.backend->replaced_readers.are_none;
    struct error error = {0};
    if ((was_read && bases_mark_read(&store->queue, &error) < 0) ||
        bases_add(&store->queue, changeset, &error) < 0)
        log_error(&store->options.logger, &error);
}

int commit_changeset(struct store *store, const struct changeset *changeset, uint64_t through,
                     bool *is_applied, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT) && changeset->before == store->index.base);
    struct commits *const commits = &store->commits;
    commits->through = through;
    if (append_has_marks(changeset->after))
        commits->next_mark = lines_mark_of(changeset->after);
    const int result =
        commits->backend->class->commit(commits->backend, changeset, is_applied, error);
    if (*is_applied) {
        commits->is_unsynced = result < 0;
        commits->applied = through;
        commits->mark = commits->next_mark;
        commits->late_in_a_row = commits->has_late ? commits->late_in_a_row + 1 : 0;
        commits->has_late = false;
        progress_set_size(&store->progress, commits->backend->size, true);
        if (!commits->backend->class->is_piecewise)
            bases_record(store, changeset);
    }
    return result;
}

static int batch_write(struct store *store, struct batch *batch, struct error *error)
{
    struct commits *const commits = &store->commits;
    struct image *const image = batch->changeset.after;
    if (!commits->is_unsynced && !commits->envelope && image_same(image, store->index.base)) {
        batch_adopt(store, batch);
        return 0;
    }
    int result = 0;
    if (commits->envelope) {
        CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text(commits->envelope));
        result = image_set_envelope(image, &envelope, error);
        if (result == -EINVAL)
            blob_drop(&commits->envelope);
    }
    if (result == 0)
        result = image_settle(image, &batch->summary, error);
    if (result == 0)
        result = snapshot_write_if_due(store, store->index.base, error);
    if (result < 0)
        return result;
    const int64_t start = clock_monotonic();
    bool is_applied = false;
    result = commit_changeset(store, &batch->changeset, batch->through, &is_applied, error);
    commits->cost = clock_monotonic() - start;
    if (is_applied) {
        blob_drop(&commits->envelope);
        batch_adopt(store, batch);
    }
    return result;
}

int commit_refresh(struct store *store, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    struct backend *const backend = store->commits.backend;
    backend->recheck = TIME_NEVER;
    int result = state_keeper_check(store, error);
    if (result == 0)
        result = reconcile_rewrite(store, error);
    if (result == 0)
        result = backend->class->refresh(backend, error);
    if (result == 0)
        result = reconcile_back(store, error);
    progress_set_size(&store->progress, backend->size, false);
    /* The line that was half written is the damage now, or else no longer the last. */
    progress_set_pending(&store->progress, result == ERROR_INVALID ? 0 : backend->pending_size);
    return result;
}

/* Spares capturing the whole index, again and again, for as long as an appender holds the file. */
static int writers_check(struct store *store, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    struct store_status status;
    store_status(store, &status);
    return status.queued > 0 && backend->class->check_writers
               ? backend->class->check_writers(backend, error)
               : 0;
}

static int commit_once(struct store *store, bool locks_first, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    CLEANUP(batch_release) struct batch batch = {0};
    int result = locks_first ? backend->class->lock(backend, error) : 0;
    if (result == 0)
        result = commit_refresh(store, error);
    if (result == 0)
        result = writers_check(store, error);
    if (result == 0)
        result = batch_capture(store, &batch, error);
    if (result == 0)
        result = batch_write(store, &batch, error);
    backend->class->unlock(backend);
    if (result == 0)
        result = batch_dequeue(store, &batch, error);
    /* Before waiters hear of the commit, so that they also wait for what this queues again. */
    if (result == 0)
        result = backend->class->confirm(backend, error);
    if (result == 0)
        progress_set_committed(&store->progress, batch.through);
    return result;
}

int commit_queue(struct store *store, struct error *error)
{
    int result = ERROR_OVERTAKEN;
    for (int tries = 0; result == ERROR_OVERTAKEN && tries < COMMIT_TRIES; tries++)
        result = store->commits.backend->class->is_piecewise
                     ? piecewise_commit(store, error)
                     : commit_once(store, tries >= 2 && store->commits.cost < QUICK_COMMIT, error);
    return result;
}

bool commit_is_needed(struct store *store)
{
    assert(lock_is_held(RANK_COMMIT));
    const struct progress_marks marks = progress_read(&store->progress);
    return store->info.is_writable &&
           (marks.due > marks.committed || store->commits.is_unsynced || store->commits.envelope);
}
