/*
 * flock and fcntl locks. The kernel would keep them for each inode, but an entry has an inode for
 * each version and each writer. So the mount keeps them, and then has to for all its files.
 *
 * A holder's descriptors are the one that it locked, and any other on that file that the same
 * thread opened. They get the present text before the lock is granted, and what was written to them
 * is saved before it passes on.
 */
#pragma once

#include "fs/node.h"

/* These three reply. `range` is as libfuse gives it, and `operation` is that of flock(2). */
void locks_test(struct request *request, struct handle *handle, uint64_t owner,
                const struct flock *range);
void locks_set(struct request *request, struct handle *handle, uint64_t owner,
               const struct flock *range, bool waits);
void locks_flock(struct request *request, struct handle *handle, uint64_t owner, int operation);

/* A process closes a descriptor, which ends all its fcntl locks on that file. */
void locks_flush(struct request *request, struct handle *handle, uint64_t owner);
/* The last descriptor of an open file is closed, which ends the locks taken through it. */
void locks_close(struct fs *fs, struct handle *handle);
/* Grants the locks that are waited for and have become free. Never call it in a read. */
void locks_wake(struct fs *fs);
/* Fails every wait for a lock. */
void locks_stop(struct fs *fs);

/* Whether anyone has lately asked for a lock on this file. It may forget, if many files are. */
bool locks_are_used(const struct fs *fs, ino_t lock_id);
