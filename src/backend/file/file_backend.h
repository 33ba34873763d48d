/*
 * The backend for a store that is one JSON or JSON Lines file. Every entry is loaded; those of a
 * large store borrow their texts from the text cache.
 *
 *   store_file.c     whether the file is still the one that was read
 *   read_store.c     reading it, at first and after another program has written it
 *   appended.c       reading only the lines that were appended to it
 *   publish.c        committing, by renaming a new file into place
 *   carry.c          carrying over the lines that are appended meanwhile
 *   replaced_file.c  catching a write that landed in the old file just as it was replaced
 *   late_lines.c     the same, where that write appended lines
 *   leftovers.c      clearing up after a commit that a crash interrupted
 */
#pragma once

#include "backend/cache/text_cache.h"
#include "backend/file/owner_lock.h"
#include "backend/file/replaced_file.h"
#include "backend/file/store_file.h"

extern const struct backend_class FILE_BACKEND;

struct file_backend {
    struct backend common;
    struct store_file file;
    struct replaced_file replaced;
    struct owner_lock owner_lock;
    struct text_cache cache; /* for tidying */
    struct text_cache saves; /* for saved entries; the queue's lock guards it */
    /* The store's size, once it has been large enough for the text cache; until then 0. */
    _Atomic uint64_t cached_size;
    struct intent intent; /* of the commit that is under way */
    int64_t appended;     /* monotonic: when lines were last seen to be appended; or 0 */
    char *temporary_paths[2];
    unsigned temporary;  /* which of the two the next commit uses */
    bool has_intent;     /* the recorded intent names that file, though it was not renamed */
    bool link_is_astray; /* the given path no longer leads to the file */
};

static inline struct file_backend *file_backend_of(struct backend *backend)
{
    return (struct file_backend *)backend;
}
