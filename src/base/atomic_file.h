/*
 * Writing a file so that it appears whole or not at all, even after a power cut: write a temporary
 * file, sync it, rename it, and sync the directory. All functions return a negative errno.
 *
 *     atomic_file_begin, write to `fd`, atomic_file_commit, atomic_file_release
 */
#pragma once

#include <stdbool.h>

struct atomic_file {
    const char *temporary; /* borrowed; null once there is no such file */
    int fd;
};

#define ATOMIC_FILE_NONE ((struct atomic_file){.fd = -1})

/* Makes a private, empty file at `temporary`, in place of any that a crash left there. */
int atomic_file_begin(struct atomic_file *file, const char *temporary);
/* Unless it `replaces`, fails with -EEXIST if `path` is taken, and leaves no file on failure. */
int atomic_file_commit(struct atomic_file *file, const char *path, bool replaces);
/* The rename alone, for a caller that must check something between the sync and the rename. */
int atomic_file_rename(struct atomic_file *file, const char *path, bool replaces);
/* Removes the temporary file, unless it was renamed. */
void atomic_file_release(struct atomic_file *file);
