/*
 * The lock file by which the owner keeps other writers out, STORE.lock unless its format says
 * otherwise. Whoever creates it exclusively has the lock, and writes their pid into it.
 */
#pragma once

#include "format/format.h"

/* Start from {0}. */
struct owner_lock {
    char *paths[2];
};

/*
 * Locks the store at both of its paths, which may be the same, clearing stale locks. Waits briefly
 * for a live one, then fails with ERROR_BUSY. Does nothing if the lock is held already.
 */
int owner_lock_take(struct owner_lock *lock, const struct format *format, const char *path,
                    const char *given_path, struct error *error);
/* Removes what a dead process left, which would block an owner that does not check for that. */
void owner_lock_clear(const struct format *format, const char *path, const char *given_path);
void owner_lock_release(struct owner_lock *lock);
