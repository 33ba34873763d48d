/*
 * Keeping the state at its path while the store is open for writing. `git clean` removes it, and a
 * directory may be replaced by a copy. The open database still holds everything then, so it is
 * written anew. That also serves a store that was opened on a full disk, with its state in memory.
 *
 * Every durable transaction and every look at the store file checks this first.
 */
#pragma once

#include "state/claim.h"
#include "store/store.h"

#include <stdatomic.h>

/* Asked to make the mount's parts of the state again: the socket, and the side files' directory. */
struct state_listener {
    void (*mend)(void *context); /* called under the commit lock */
    void *context;
};

struct state_keeper {
    _Atomic(const char *) notice; /* see store_notice */

    /* Under the queue's lock. */
    struct claim claim;
    bool was_restored; /* since the last state_keeper_check */

    /* Under the commit lock. */
    bool defers_recovery;           /* clearing up after a crash waits for room on the disk */
    bool was_lost;                  /* there was no state.db, which that recovery must know */
    struct state_listener listener; /* may be zero */
};

/* Fails if a save would not be safe: the state is nowhere, or another process has taken it. */
int store_keep_state(struct store *store, struct error *error);
/* Replaces the listener, and waits for a call of the old one to end. */
void store_listen_to_state(struct store *store, struct state_listener listener);
/* What the user should know of the state, from opening or since; or null. */
const char *store_notice(struct store *store);

/* For the files of store/. */

/* Once opening is done. */
void state_keeper_start(struct store *store);
/* store_keep_state for a holder of the commit lock, who also does what had to wait for that. */
int state_keeper_check(struct store *store, struct error *error);
/* Whether the state is still in memory, and has no queued change. */
bool state_keeper_is_idle_in_memory(struct store *store);
