/*
 * Stands between the store and the disk: every function of base/io.h, and SQLite's files.
 *
 * A sync is shown to the interceptor but not carried out. These tests end processes, not machines,
 * so it would only slow them down.
 */
#pragma once

#include <stdbool.h>

enum call_kind {
    CALL_OPEN,
    CALL_CREATE, /* a file or a directory */
    CALL_READ,
    CALL_WRITE,
    CALL_SYNC,
    CALL_WRITE_BEHIND, /* not carried out either */
    CALL_STAT,
    CALL_RENAME,
    CALL_UNLINK,
    CALL_ACCESS, /* chmod or chown */
    CALL_LEASE,
};

struct call {
    enum call_kind type;
    const char *path; /* of a rename, the target; null if there is only `fd` */
    int fd;
    unsigned flags; /* of a rename, or of a write behind */
};

enum {
    /* Only the first half of a write is done. SQLite's VFS cannot say that, and reports ENOSPC. */
    CALL_CUT_SHORT = 1
};

/* Runs before the call. Returns 0 to let it through, a negative errno, or CALL_CUT_SHORT. */
typedef int interceptor(const struct call *call);

/* Null lets everything through. Call it once before any store is opened. */
void seam_intercept(interceptor *intercept);

/* The last component of the path of the call's file. Valid until the next use. */
const char *call_name(const struct call *call);
bool call_is(const struct call *call, enum call_kind type, const char *name);
bool call_syncs_directory(const struct call *call);
