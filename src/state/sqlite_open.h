/* Opening an SQLite database at a path of any length. SQLite itself stops at 512 bytes. */
#pragma once

#include <sqlite3.h>

enum sqlite_access {
    ACCESS_WRITE,
    ACCESS_WRITE_ALONE, /* with exclusive locking, through state/vfs/gather.h */
    ACCESS_READ,
    ACCESS_READ_WITH_LOG, /* this and the next take no locks, and write no file */
    ACCESS_READ_WITHOUT_LOG,
};

/*
 * Returns SQLite's status. `*database` is to be closed even on failure, and after it `*directory`,
 * a descriptor that is set if the path is long.
 */
int sqlite_open(const char *path, enum sqlite_access access, sqlite3 **database, int *directory);
