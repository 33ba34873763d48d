/*
 * An SQLite VFS that joins adjacent writes. SQLite writes each page of its log with two system
 * calls, which for a save cost about as much processor time as the sync that follows.
 *
 * A write that is held back fails late, in the call that sends it. So writes are gathered only on
 * request, around work that SQLite ends with a sync: a durable transaction, or a checkpoint.
 *
 * It lies on top of the default VFS, and has no shared memory, so it needs exclusive locking.
 */
#pragma once

#include <sqlite3.h>

#define GATHER_VFS "gather"

void gather_vfs_register(void);

enum gathered_file {
    GATHER_LOG,
    GATHER_DATABASE,
};

/* These do nothing if the file is not open, or not through this VFS. */
void gather_begin(sqlite3 *database, enum gathered_file which);
/* Writes whatever no sync has followed, and returns SQLite's status for that. */
int gather_end(sqlite3 *database, enum gathered_file which);
