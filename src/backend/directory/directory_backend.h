/*
 * The backend for a directory with one file for each entry, such as a coding agent's history. A
 * format describes the files (format/directory/directory.h).
 *
 *   survey.c, watch.c   find out which files have come, gone or changed
 *   profile.c           reads what is new in a file, and stand_in.c makes its unloaded entry
 *   catalog.c           lists the files, and catalog_file.c stores that list
 *   keep.c              holds a hard link to each file, which becomes the archive
 *   edit.c, publish.c   turn a saved entry into a file, and put that in place
 *   late.c              rescues what the owner writes to a file that has just been replaced
 *   snapshot.c          takes snapshots, by hard links too
 */
#pragma once

#include "backend/directory/catalog.h"
#include "backend/directory/watch.h"

#include <pthread.h>

extern const struct backend_class DIRECTORY_BACKEND;

enum {
    NOTICES_MAX = 16
};

struct directory_backend {
    struct backend common;
    char *state_path;
    const struct directory_format *format; /* after load */
    struct catalog catalog;
    struct tree_watch watch;
    struct fingerprint titles_file;
    bool may_write; /* from `recover` on */

    struct buffer others; /* paths that are no entries, for keep_run to look at; each ends in NUL */
    struct buffer leftovers;    /* likewise, the temporary files that `load` came upon */
    struct late_file *replaced; /* see late.h */
    char *unsynced;             /* a file that was renamed into place, but not durably */

    int keep_failure;           /* the negative errno of the last link that failed, or 0 */
    struct buffer skipped;      /* the first file that the last whole survey could not read */
    char *notices[NOTICES_MAX]; /* about commits, the latest first */

    pthread_mutex_t mutex;   /* guards `published`, which `admit` reads from any thread */
    struct image *published; /* what the host was last told */
};

static inline struct directory_backend *directory_backend_of(const struct backend *backend)
{
    return (struct directory_backend *)backend;
}

struct full_path {
    char string[PATH_MAX];
};

/* Where a file lies in a place. The path "" gives the place's own directory. */
struct full_path place_path(const struct directory_backend *self, unsigned place, const char *path);
/* The path of a file in the state's directory. */
struct full_path state_path_to(const struct directory_backend *self, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* Writes the index, if it may and must. It is only a cache, so this does not fail. */
void index_save(struct directory_backend *self);
/* For `status` and the log. */
void notice_add(void *backend, struct text notice);
/* Takes in what has changed at `path`, or in the whole store if that is "", at the next refresh. */
void path_expect(struct directory_backend *self, const char *path);
