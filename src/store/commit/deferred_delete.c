#include "store/commit/deferred_delete.h"

#include "store/store_struct.h"

int64_t deferred_deletes_end(struct store *store, int64_t limit)
{
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    CLEANUP(lock_release) struct lock *index_locked = lock_take(&store->index.lock);
    int64_t next = TIME_NEVER;
    for (size_t i = 0; i < store->index.dirty_count; i++) {
        struct slot *const slot = store->index.dirty[i];
        const int64_t since = slot_activity(slot)->since;
        if (slot->state == SLOT_DELETING && since < limit) {
            slot_defer_for(slot, NULL);
            progress_mark_due(&store->progress, ++store->queue.sequence, false);
        } else if (slot->state == SLOT_DELETING && since < next) {
            next = since;
        }
    }
    return next;
}

void slot_leave_trash(struct store *store, struct slot *slot)
{
    if (slot->state == SLOT_DELETING) {
        progress_mark_due(&store->progress, ++store->queue.sequence, false);
        progress_wake(&store->progress);
    }
    if (slot_is_trashed(slot))
        slot_set_trashed(slot, false);
}
