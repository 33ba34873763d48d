/* Reading an open store's change log, and what it takes to undo a part of it. */
#pragma once

#include "base/lock/lock.h"
#include "store/changes/recorder.h"
#include "store/mutation.h"

/* Adds the events with an id above `after`, the oldest first. Saves go on meanwhile. */
int store_read_events(struct store *store, int64_t after, struct event_list *events,
                      struct error *error);

/*
 * Waits for an outside change or a rewrite that is half taken in. No other begins, nor a commit or
 * a purge, until the lock is released. Saves go on.
 */
struct lock *store_hold_still(struct store *store);

/* Where the log stands. */
struct log_mark {
    int64_t event; /* the highest numbers given out */
    int64_t change;
};

/* If it `seals`, later saves begin new changes, so that a change stays as a user has seen it. */
struct log_mark store_mark_log(struct store *store, bool seals);

/* `fd` is an eventfd, readable when there are events that store_read_events has not given. */
struct follower {
    struct store *store;
    int fd;
};

/* Start from {0}. */
int follower_start(struct follower *follower, struct store *store, struct error *error);
void follower_end(struct follower *follower);

/* Sets `*entry` to a kept version, without a name, or to null if that is gone. */
int store_load_version(struct store *store, struct entry_key key, uint64_t digest,
                       struct entry **entry, struct error *error);
/* store_save_all for a command, which has to tell the mount. Needs store_hold_still. */
int store_save_for_command(struct store *store, const struct save *saves, size_t count,
                           struct error *error);
