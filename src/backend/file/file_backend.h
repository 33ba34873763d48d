/*
 * The backend for a store that is one JSON or JSON Lines file, held whole in memory.
 *
 *   store_file.c     whether the file is still the one that was read
 *   read_store.c     reading it, at first and after another program has written it
 *   publish.c        committing, by renaming a new file into place
 *   replaced_file.c  catching a write that landed in the old file just as it was replaced
 *   leftovers.c      clearing up after a commit that a crash interrupted
 */
#pragma once

#include "backend/file/owner_lock.h"
#include "backend/file/replaced_file.h"
#include "backend/file/store_file.h"

extern const struct backend_class FILE_BACKEND;

struct file_backend {
    struct backend common;
    struct store_file file;
    struct replaced_file replaced;
    struct owner_lock owner_lock;
    char *temporary_paths[2];
    unsigned temporary;  /* which of the two the next commit uses */
    bool has_intent;     /* the recorded intent names that file, though it was not renamed */
    bool link_is_astray; /* the given path no longer leads to the file */
};

static inline struct file_backend *file_backend_of(struct backend *backend)
{
    return (struct file_backend *)backend;
}
