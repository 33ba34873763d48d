#include "store/commit/tidy.h"

#include "base/clock.h"
#include "state/bases.h"
#include "state/file_meta.h"
#include "store/store_struct.h"

static bool needs_position(const struct slot *slot)
{
    return !slot->stored || slot->state != SLOT_LIVE;
}

/* Frees needless slots, and lists those that need a position. False without memory. */
static bool slots_sift(struct store *store, struct slot_list *placed)
{
    /* An outside change that is yet to be read may be one that writes a replaced version back. */
    const bool can_forget = store->commits.backend->unread_since == 0;
    const int64_t limit = clock_now() - RACE_WINDOW;
    for (struct slot_cursor at = {.index = &store->index};;) {
        CLEANUP(lock_release) struct lock *queue_locked = lock_take_in_turn(&store->queue.lock);
        CLEANUP(lock_release) struct lock *index_locked = lock_take_in_turn(&store->index.lock);
        for (size_t seen = 0; seen < SLICE_SLOTS; seen++) {
            if (!index_next_slot(&at)) {
                index_close_gaps(&store->index);
                return true;
            }
            if (can_forget)
                slot_forget(at.slot, limit);
            if (!slot_is_needed(at.slot))
                entry_table_remove(at.slot);
            else if (needs_position(at.slot) && !slot_list_add(placed, at.slot))
                return false;
        }
    }
}

/* Corrects the rows that there are. Those of saves made since the sifting are among them. */
static int positions_correct(struct store *store, struct error *error)
{
    for (struct row_pager pager = {0}; row_pager_next(&pager);) {
        struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
        struct rows rows = positions_select_page(db, &pager);
        for (struct name key[2]; positions_next_key(&rows, &key[0], &key[1]);) {
            const struct entry_key found = {key[0].string, key[1].string};
            row_pager_note(&pager, found);
            const struct slot *const slot = index_slot(&store->index, found);
            if (slot && needs_position(slot))
                positions_put(db, found, slot->position);
            else
                positions_delete(db, found);
        }
        rows_close(&rows);
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return 0;
}

static int positions_add(struct store *store, struct slot_list *placed, struct error *error)
{
    slot_list_sort(placed);
    for (size_t done = 0; done < placed->count;) {
        struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
        for (const size_t end = slice_end(done, placed->count, ROW_PAGE_SIZE); done < end; done++)
            positions_put(db, slot_key(placed->slots[done]), placed->slots[done]->position);
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return 0;
}

void commit_tidy(struct store *store)
{
    assert(lock_is_held(RANK_COMMIT));
    store->commits.must_tidy = false;
    /* Each entry of the base must keep its slot. The merge asks for this again when it goes on. */
    if (index_is_half_merged(&store->index))
        return;
    CLEANUP(slot_list_release) struct slot_list placed = {0};
    /* If this fails, an entry that leaves the trash after a remount may be a few places off. */
    struct error ignored = {0};
    if (slots_sift(store, &placed) && positions_correct(store, &ignored) == 0)
        (void)positions_add(store, &placed, &ignored);
    bases_drop_texts(queue_begin(&store->queue, STATE_DB_LAZY), false);
    (void)queue_end(&store->queue, &ignored);
}
