/*
 * Carrying lines over: what is appended to a JSON Lines file during a commit is copied to the end
 * of the new file, so that a steady appender cannot keep the commit from ending. The host hears of
 * those lines afterwards, as of any append. publish.c has the order of the steps.
 *
 * A lease (fcntl(2)) on the old file holds back whoever opens it for writing, from the last copy
 * until after the rename. That program then writes to the old file all the same: see late_lines.h.
 */
#pragma once

#include "backend/file/file_backend.h"

/* The new file of a commit. */
struct next_file {
    int reader;
    int writer;                     /* negative once nothing more is to be added */
    struct fingerprint fingerprint; /* before anything was carried over */
    uint64_t carried;               /* bytes */
    bool ends_midline;              /* the last of those is no line break */
    bool is_synced;
    struct fingerprint old; /* the old file, at the last copy */
};

/* The backend's `check_writers`. */
int carry_check_writers(struct backend *backend, struct error *error);
/* Copies what has been appended since the last call. ERROR_OVERTAKEN if the file was rewritten. */
int carry_copy(struct file_backend *self, struct next_file *next, struct error *error);
/*
 * Takes the lease, copies the rest, and notes in `self->intent` and with the host how much has been
 * carried over. ERROR_BUSY while someone holds the file open, or is in the middle of a line. Call
 * lease_release afterwards in any case.
 */
int carry_finish(struct file_backend *self, struct next_file *next, struct error *error);
