/*
 * The file that the last commit replaced.
 *
 * An owner that takes no lock can write between a commit's last look and its rename, or go on
 * writing through a descriptor that it opened before. That write lands in the old file. So the old
 * file stays open for RACE_WINDOW, and whatever turns up in it is reported as an outside change.
 */
#pragma once

#include "backend/backend.h"
#include "backend/file/fingerprint.h"

/* While the file still has a name, that is the backend's `busy_path`. */
struct replaced_file {
    int fd; /* negative if there is none, or it is yet to be opened by that name */
    struct fingerprint expected;
    struct image *image; /* what it holds if it is as expected */
    int64_t replaced;
    struct intent intent; /* of the commit that replaced it */
    bool is_fresh;        /* that commit is yet to be confirmed */
};

/* Reports what was written to it, and removes its name. */
int replaced_file_check(struct backend *backend, struct error *error);
/* The same, right after the commit. The backend's `confirm`. */
int replaced_file_confirm(struct backend *backend, struct error *error);
/* False if replaced_file_check has work to do again. */
bool replaced_file_is_quiet(const struct replaced_file *replaced);
void replaced_file_release(struct backend *backend);
/* Hands the bytes of a file that cannot be merged to the host. */
int replaced_file_keep(const struct backend *backend, int fd, struct error *error);
