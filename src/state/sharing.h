/*
 * How readers in other processes share state.db with its writer. SQLite's own way needs a mapped
 * file, which readers would have to write, and which a full disk turns into SIGBUS.
 *
 * A reader sees the database and as much of the log as there was when it connected. That stays
 * true while the writer only adds to the log. A checkpoint overwrites both, so readers hold a lock
 * on the database's first byte, and the writer puts its checkpoints off until it can lock them out.
 */
#pragma once

#include "state/connection.h"

/* These wait for at most `patience`, and return false if that was not enough. */
bool sharing_lock_to_read(int fd, int64_t patience);
bool sharing_lock_to_checkpoint(int fd, int64_t patience);
void sharing_unlock(int fd);

/* Turns a writer's automatic checkpoints off. */
void sharing_start(struct state_db *db);
/* After a commit: makes a checkpoint if the log is long. A failure only puts it off. */
void sharing_checkpoint_if_due(struct state_db *db);
