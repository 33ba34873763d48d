/*
 * The lock file by which the owner keeps other writers out, STORE.lock unless its format says
 * otherwise. Whoever creates it exclusively has the lock, and writes their pid into it.
 *
 * Other owners leave the file there and take flock or fcntl locks on it. So we take those too, on
 * our own file as well, and a file on which we have once met such a lock is never removed.
 */
#pragma once

#include "format/format.h"

struct lock_file {
    char *created; /* its path, while the file is one that we made and must remove */
    int fd;        /* that file; or else one on which others take the kernel's locks */
};

struct owner_lock {
    struct lock_file files[2]; /* beside the resolved path, and beside the given one */
    bool is_held;
};

#define OWNER_LOCK_NONE ((struct owner_lock){.files = {{.fd = -1}, {.fd = -1}}})

/*
 * Locks the store at both of its paths, which may be the same, clearing stale locks. Waits briefly
 * for a live one, then fails with ERROR_BUSY. Does nothing if the lock is held already.
 */
int owner_lock_take(struct owner_lock *lock, const struct format *format, const char *path,
                    const char *given_path, struct error *error);
/* Removes what a dead process left, which would block an owner that does not check for that. */
void owner_lock_clear(struct owner_lock *lock, const struct format *format, const char *path,
                      const char *given_path);
void owner_lock_release(struct owner_lock *lock);
/* Releases it, and forgets the files. */
void owner_lock_close(struct owner_lock *lock);
