/* Clearing a secret from a directory store's files that are no entries, and from its snapshots. */
#pragma once

#include "backend/directory/directory_backend.h"

struct file_purge {
    const char *path; /* absolute */
    enum file_syntax syntax;
    uint64_t size; /* how much of it the clean file keeps */
    struct secret *secret;
    bool is_dry;
};

/* Replaces the file and returns 1 if it holds the secret. Else 0, or a negative errno. */
int file_purge(const struct file_purge *purge);
/* Replaces a file, which keeps its times and its access. Returns a negative errno. */
int file_replace(const char *path, struct text bytes);

/* The backend's `purge`. */
int directory_purge(struct backend *backend, const char *snapshot, struct secret *secret,
                    bool is_dry, struct error *error);
