/* Committing: renaming a new store file into place. publish.c explains the order of the steps. */
#pragma once

#include "backend/file/file_backend.h"

/* The words of this backend's intent. State files hold them, so their order cannot change. */
enum {
    INTENT_TEMPORARY, /* which of the two temporary files is the new store */
    INTENT_NEW_INODE,
    INTENT_OLD_INODE, /* this and the next two: the fingerprint of the file that it replaces */
    INTENT_OLD_SIZE,
    INTENT_OLD_MODIFIED,
    /* The rest are for JSON Lines, where the old size leaves out the lines carried over. */
    INTENT_HAS_LINES,
    INTENT_OLD_HASH, /* of the mark of the lines within that size */
    INTENT_NEW_SIZE, /* this and the next: without the lines that are carried over */
    INTENT_NEW_LINES,
    INTENT_CARRIED, /* how many bytes were carried over */
    INTENT_LATE,    /* how many bytes after those the host has queued */
};

#define CARRIED_UNKNOWN UINT64_MAX

/* The backend's `commit`. */
int publish(struct backend *backend, const struct changeset *changeset, bool *is_applied,
            struct error *error);
/* Removes the next commit's temporary file, after any intent that names it. */
int publish_clear_temporary(struct file_backend *self, struct error *error);
