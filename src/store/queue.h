/*
 * The queue: changes that are durable in the journal, but not yet in the store file. Each has a
 * sequence number, and a commit takes all of them up to some number.
 *
 * Every change follows one rule: first a transaction on state.db, and only once that has succeeded
 * the change in memory, by steps that cannot fail.
 */
#pragma once

#include "base/lock/lock.h"
#include "state/state_db.h"
#include "store/changes/recorder.h"
#include "store/index/slot.h"

/* What has been queued since the last commit. */
struct queue_size {
    uint64_t changes;
    uint64_t bytes;
    int64_t growth; /* of the store */
};

struct queue {
    struct lock lock; /* guards the rest; its holder may also read the index */
    struct state_db *db;
    uint64_t sequence; /* the last number given out */
    struct queue_size size;
    struct recorder recorder;
};

/* For work on state.db alone: takes the lock and begins a transaction; ends it and lets go. */
struct state_db *queue_begin(struct queue *queue, enum state_db_mode mode);
int queue_end(struct queue *queue, struct error *error);

/* Inside a transaction: journals a change to a slot's entry, and returns its number. */
uint64_t queue_append(struct queue *queue, const struct slot *slot, struct entry *before,
                      struct entry *after, int32_t additions);
/* The same, with its event for the change log. */
uint64_t queue_append_noted(struct queue *queue, const struct slot *slot, struct entry *before,
                            struct entry *after, int32_t additions, struct event_note event);
