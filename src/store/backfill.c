#include "store/backfill.h"

#include "store/shared_steps.h"
#include "store/store_struct.h"

enum {
    /* One round is small enough not to hold up a save or a commit for long. */
    ROUND_ENTRIES = 512,
    ROUND_BYTES = 8 << 20,
};

struct round {
    struct slot *slots[ROUND_ENTRIES];
    struct file files[ROUND_ENTRIES];
    size_t count;
};

static void round_release(struct round *round)
{
    for (size_t i = 0; i < round->count; i++)
        file_release(&round->files[i]);
}

static bool is_unrecorded(const struct slot *slot)
{
    return slot && !slot->has_meta && slot->state == SLOT_LIVE;
}

/* False without memory. */
static bool unrecorded_list(struct store *store, struct entry_table *table)
{
    table->unrecorded.count = table->unrecorded_done = 0;
    for (size_t done = 0; !table->has_listed_unrecorded;) {
        CLEANUP(lock_release) struct lock *locked = lock_take_in_turn(&store->queue.lock);
        for (const size_t end = slice_end(done, table->count, SLICE_SLOTS); done < end; done++)
            if (is_unrecorded(table->slots[done]) &&
                !slot_list_add(&table->unrecorded, table->slots[done]))
                return false;
        table->has_listed_unrecorded = done == table->count;
    }
    slot_list_sort(&table->unrecorded);
    return true;
}

/* False without memory. */
static bool round_gather(struct store *store, struct round *round)
{
    size_t cursor = 0, bytes = 0;
    for (struct entry_table *table; (table = map_next(&store->index.tables, &cursor));) {
        if (!table->has_listed_unrecorded && !unrecorded_list(store, table))
            return false;
        CLEANUP(lock_release) struct lock *locked = lock_take_in_turn(&store->queue.lock);
        for (; table->unrecorded_done < table->unrecorded.count; table->unrecorded_done++) {
            struct slot *const slot = table->unrecorded.slots[table->unrecorded_done];
            if (round->count == ROUND_ENTRIES || bytes >= ROUND_BYTES)
                return true;
            if (!is_unrecorded(slot))
                continue;
            bytes += entry_size(slot->file.entry);
            round->slots[round->count] = slot;
            round->files[round->count++] = file_copy(&slot->file);
        }
        slot_list_release(&table->unrecorded);
    }
    return true;
}

bool backfill_run(struct store *store)
{
    assert(lock_is_held(RANK_COMMIT));
    CLEANUP(round_release) struct round round = {0};
    if (store->info.is_writable && !round_gather(store, &round))
        return false;
    if (round.count == 0) {
        recorder_note_watched(store);
        return false;
    }
    /* A digest is kept once computed, so this spares computing it under the lock. */
    for (size_t i = 0; i < round.count; i++)
        entry_digest(round.files[i].entry);

    CLEANUP(lock_release) struct lock *queue_locked = lock_take_in_turn(&store->queue.lock);
    struct error error = {0};
    state_db_begin(store->queue.db, STATE_DB_LAZY);
    for (size_t i = 0; i < round.count; i++) {
        file_release(&round.files[i]);
        if (round.slots[i]->has_meta)
            continue;
        round.files[i] = slot_file(round.slots[i], store->info.modified);
        record_file(store, round.slots[i], &round.files[i]);
    }
    if (state_db_end(store->queue.db, &error) < 0) {
        log_error(&store->options.logger, &error);
        return false;
    }
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    for (size_t i = 0; i < round.count; i++) {
        if (round.files[i].serial)
            round.slots[i]->file.attributes = round.files[i].attributes;
        round.slots[i]->has_meta = true;
    }
    return true;
}
