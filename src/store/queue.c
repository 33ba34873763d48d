#include "store/queue.h"

#include "state/journal.h"

struct state_db *queue_begin(struct queue *queue, enum state_db_mode mode)
{
    lock_take_in_turn(&queue->lock);
    state_db_begin(queue->db, mode);
    return queue->db;
}

int queue_end(struct queue *queue, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = &queue->lock;
    return state_db_end(queue->db, error);
}

uint64_t queue_append(struct queue *queue, const struct slot *slot, struct entry *before,
                      struct entry *after, int32_t additions)
{
    return queue_append_noted(queue, slot, before, after, additions, (struct event_note){0});
}

uint64_t queue_append_noted(struct queue *queue, const struct slot *slot, struct entry *before,
                            struct entry *after, int32_t additions, struct event_note event)
{
    assert(lock_is_held(RANK_QUEUE));
    struct name names[2];
    journal_append(queue->db,
                   &(struct journal_record){.key = slot_key(slot),
                                            .sequence = ++queue->sequence,
                                            .base_digest = entry_digest(before),
                                            .digest = entry_digest(after),
                                            .additions = additions,
                                            .base_natural = slot_natural(slot, before, &names[0]),
                                            .natural = slot_natural(slot, after, &names[1]),
                                            .event = event});
    return queue->sequence;
}
