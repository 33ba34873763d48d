/*
 * Late lines: those that land in a file after a commit has replaced it, because their writer had
 * begun to open it before. They are appended to the new file.
 *
 * The old file is watched for RACE_WINDOW, and for as long as anyone has it open. Meanwhile it has
 * the name late/INODE-SIZE in the state, after the new file and the bytes that this has of it. So
 * a crash loses none of them.
 */
#pragma once

#include "backend/directory/directory_backend.h"

struct late_file {
    struct late_file *next;
    int fd;
    char *path;                 /* of the file that replaced it */
    uint64_t inode;             /* likewise */
    struct fingerprint carried; /* the old file, as far as the new one has its bytes */
    int64_t until;              /* monotonic */
};

/* Appends to `to` what `from` has past `*carried`, and moves that on. Returns a negative errno. */
int tail_carry(int from, int to, struct fingerprint *carried);

/* Starts watching the old file at `old_path`. Call it before the rename. Null on failure. */
struct late_file *late_begin(struct directory_backend *self, const char *old_path,
                             const struct late_file *model);
/* Notes that more of it has been carried over. */
void late_note(const struct directory_backend *self, struct late_file *file,
               struct fingerprint carried);
/* Stops watching it, as when the rename has failed. */
void late_end(struct directory_backend *self, struct late_file *file);
/* Carries late lines over. If it `hurries`, it waits for nothing but open descriptors. */
int late_settle(struct directory_backend *self, bool hurries, struct error *error);
/* Resumes watching the files that a crash left. */
int late_resume(struct directory_backend *self, struct error *error);
/* Frees the list, and leaves the files for late_resume. */
void late_release(struct directory_backend *self);
