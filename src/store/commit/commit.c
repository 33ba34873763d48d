/* One commit: take in outside changes, capture the queue, publish, and shorten the queue. */
#include "store/internal.h"

#include "base/clock.h"
#include "base/map.h"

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
    struct image *image;
    uint64_t through;
    struct taken *taken;
    size_t count;
    struct text *ids; /* the tally's two lists */
    struct commit_summary tally;
    uint64_t changes;
    uint64_t bytes;
    int64_t growth;
};

static void batch_release(struct batch *batch)
{
    image_drop(&batch->image);
    free(batch->taken);
    free(batch->ids);
}

bool fault_is_passing(int code)
{
    return code == ERROR_BUSY || code == ERROR_OVERTAKEN;
}

int64_t store_end_lingering(struct store *store, int64_t limit)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    int64_t next = TIME_NEVER;
    for (size_t i = 0; i < store->dirty_count; i++) {
        struct slot *const slot = store->dirty[i];
        if (slot->lingering && slot->since < limit) {
            entry_drop(&slot->lingering);
            store->progress.due = ++store->sequence;
        } else if (slot->lingering && slot->since < next) {
            next = slot->since;
        }
    }
    return next;
}

/* Moves lingering removals behind the batch, so that they stay queued. */
static int lingering_defer(struct store *store, struct error *error)
{
    uint64_t sequence = store->sequence;
    state_db_begin(store->ledger, STATE_DB_LAZY);
    for (size_t i = 0; i < store->dirty_count; i++)
        if (store->dirty[i]->lingering)
            state_db_run(
                store->ledger, "UPDATE queue SET sequence = ? WHERE sequence = ?",
                PARAMETERS(parameter_hash(++sequence), parameter_hash(store->dirty[i]->sequence)));
    if (state_db_end(store->ledger, error) < 0)
        return error->code;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    for (size_t i = 0; i < store->dirty_count; i++)
        if (store->dirty[i]->lingering)
            store->dirty[i]->sequence = ++store->sequence;
    return 0;
}

static void batch_take(struct batch *batch, struct slot *slot, struct text *deleted,
                       struct text *present)
{
    struct entry *const entry = slot->file.entry ? slot->file.entry : slot->lingering;
    struct commit_summary *const tally = &batch->tally;
    batch->taken[batch->count++] = (struct taken){slot, entry, slot->additions};
    tally->additions += slot->additions;
    if (!entry == !slot->stored || !batch->image->format->bookkeep)
        return;
    const struct text id =
        identity_id(&slot->table->identity, entry_text(entry ? entry : slot->stored), NULL);
    if (id.data && entry)
        present[tally->present_count++] = id;
    else if (id.data && slot->is_trashed)
        deleted[tally->deleted_count++] = id;
}

static int batch_capture(struct store *store, struct batch *batch, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    const size_t count = store->dirty_count;
    *batch = (struct batch){.image = store_capture(store, true),
                            .through = store->sequence,
                            .taken = calloc(count + 1, sizeof *batch->taken),
                            .ids = calloc(2 * count + 1, sizeof *batch->ids),
                            .changes = store->queued_changes,
                            .bytes = store->queued_bytes,
                            .growth = store->queued_growth};
    if (!batch->image || !batch->taken || !batch->ids)
        return error_no_memory(error);
    batch->tally = (struct commit_summary){
        .deleted = batch->ids, .present = batch->ids + count, .now = clock_now()};
    for (size_t i = 0; i < count; i++)
        batch_take(batch, store->dirty[i], batch->ids, batch->ids + count);
    return lingering_defer(store, error);
}

/* The store file now holds the batch. */
static void batch_adopt(struct store *store, const struct batch *batch)
{
    const int64_t now = clock_now();
    for (size_t i = 0; i < batch->count; i++)
        entry_digest(batch->taken[i].slot->stored);
    CLEANUP(image_drop) struct image *old = store->base;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    for (size_t i = 0; i < batch->count; i++) {
        const struct taken *const taken = &batch->taken[i];
        if (entry_digest(taken->slot->stored) != entry_digest(taken->entry))
            slot_remember(taken->slot, now, now - RACE_WINDOW);
        taken->slot->stored = taken->entry;
        taken->slot->additions -= taken->additions;
        store->must_tidy |= !taken->entry;
    }
    store->base = image_ref(batch->image);
    store->queued_growth -= batch->growth;
}

/* Lazily: if this is lost, the next opening finds the batch in the store file. */
static int batch_dequeue(struct store *store, const struct batch *batch, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_LAZY);
    state_db_run(store->ledger, "DELETE FROM queue WHERE sequence <= ?",
                 PARAMETERS(parameter_hash(batch->through)));
    if (state_db_end(store->ledger, error) < 0)
        return error->code;
    store->queued_changes -= batch->changes;
    store->queued_bytes -= batch->bytes;
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    size_t kept = 0;
    for (size_t i = 0; i < store->dirty_count; i++) {
        if (store->dirty[i]->sequence > batch->through)
            store->dirty[kept++] = store->dirty[i];
        else
            store->dirty[i]->sequence = 0;
    }
    store->dirty_count = kept;
    return 0;
}

static int batch_publish(struct store *store, struct batch *batch, struct owner_lock *owner_lock,
                         struct error *error)
{
    if (!store->must_write && !store->envelope && image_same(batch->image, store->base)) {
        batch_adopt(store, batch);
        return 0;
    }
    int result = 0;
    if (store->envelope) {
        CLEANUP(buffer_release) struct buffer envelope = {0};
        buffer_add(&envelope, blob_text(store->envelope));
        result = image_set_envelope(batch->image, &envelope, error);
        if (result == -EINVAL)
            blob_drop(&store->envelope);
    }
    if (result == 0)
        result = image_settle(batch->image, &batch->tally, error);
    if (result == 0)
        result = snapshots_write_if_due(store, store->base, error);
    struct publication publication = {batch->image, batch->through, owner_lock, false};
    const int64_t start = clock_monotonic();
    if (result == 0) {
        result = store_publish(store, &publication, error);
        store->commit_cost = clock_monotonic() - start;
    }
    if (publication.is_renamed) {
        blob_drop(&store->envelope);
        batch_adopt(store, batch);
    }
    return result;
}

static int commit_once(struct store *store, bool locks_first, struct error *error)
{
    CLEANUP(owner_lock_release) struct owner_lock owner_lock = {0};
    CLEANUP(batch_release) struct batch batch = {0};
    int result = 0;
    if (locks_first)
        result = owner_lock_take(&owner_lock, store->info.path, store->info.given_path, error);
    if (result == 0)
        result = outside_refresh(store, error);
    if (result == 0)
        result = batch_capture(store, &batch, error);
    if (result == 0)
        result = batch_publish(store, &batch, &owner_lock, error);
    if (result == 0)
        result = batch_dequeue(store, &batch, error);
    if (result < 0)
        return result;
    /* Before waiters hear of the commit, so that they also wait for what this queues again. */
    result = outgoing_check(store, error);
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    if (result == 0)
        store->progress.committed = batch.through;
    return result;
}

int store_commit(struct store *store, struct error *error)
{
    int result = ERROR_OVERTAKEN;
    for (int tries = 0; result == ERROR_OVERTAKEN && tries < COMMIT_TRIES; tries++)
        result = commit_once(store, tries >= 2 && store->commit_cost < QUICK_COMMIT, error);
    return result;
}

void store_tidy(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    const int64_t limit = clock_now() - RACE_WINDOW;
    pthread_mutex_lock(&store->read_lock);
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        for (size_t i = 0; i < table->count && store->disturbed == 0; i++)
            if (table->slots[i])
                slot_forget(table->slots[i], limit);
        entry_table_tidy(table);
    }
    pthread_mutex_unlock(&store->read_lock);
    /* If this fails, an entry that leaves the trash after a remount may be a few places off. */
    state_db_begin(store->ledger, STATE_DB_LAZY);
    records_put_positions(store);
    (void)state_db_end(store->ledger, &(struct error){0});
    store->must_tidy = false;
}
