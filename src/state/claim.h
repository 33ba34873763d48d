/*
 * The right to write a store and its state, which one process has at a time. It takes two locks:
 *
 * - One byte of the store's directory, chosen by the store's name. It outlasts the removal of the
 *   state. No owner meets it: it is a read lock, and nobody can take a write lock on a directory.
 * - The flock of STORE.entryfs/lock, which also holds between machines and against older releases.
 */
#pragma once

#include "base/error.h"
#include "state/held_file.h"

struct claim {
    char *directory_path;
    char *lock_path;
    struct held_file directory;
    struct held_file lock;
};

#define CLAIM_NONE ((struct claim){.directory.fd = -1, .lock.fd = -1})

/*
 * These take the two locks, in this order, and fail with ERROR_BUSY if another process has one. A
 * lock that is held at its path already stays. `store_path` is resolved.
 */
int claim_take_directory(struct claim *claim, const char *store_path, struct error *error);
int claim_take_state(struct claim *claim, const char *state_path, struct error *error);
/* Whether both locks are on what their paths lead to now. */
bool claim_is_in_place(const struct claim *claim);
void claim_release(struct claim *claim);
