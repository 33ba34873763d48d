/*
 * Following what other programs do to a database, and reporting it to the host.
 *
 * inotify says that one of its files was written. But a commit shows only when its writer then
 * updates shared memory, which raises no event. So each event is followed by further looks, at
 * growing intervals. After a change, all rows are listed at once and verified in slices.
 */
#pragma once

#include "backend/backend.h"
#include "backend/file/fingerprint.h"
#include "backend/sqlite/key_index.h"

/* All times are monotonic. */
struct follower {
    int watch; /* inotify; negative if there is none */
    /* How the database stood when it was last listed. */
    struct fingerprint fingerprint;
    uint32_t change_counter;
    int64_t data_version;

    size_t unverified; /* records that are left to verify since the last change */
    int64_t next_slice;
    int64_t next_listing; /* the committer lists no sooner, so that a busy owner costs little */
    int64_t next_look;    /* TIME_NEVER once the database is quiet */
    int64_t look_interval;
    bool is_background; /* the next refresh is the committer's */
    bool is_hurried;    /* the next refresh verifies all that is left, and not one slice */
};

struct sqlite_backend {
    struct backend common;
    struct key_index index;
    struct follower follower;
    const struct format *format; /* fixed once it is loaded */
    bool is_writer;              /* the store is open for writing */
};

static inline struct sqlite_backend *sqlite_backend_of(const struct backend *backend)
{
    return (struct sqlite_backend *)backend;
}

/* The members of struct backend_class. */
int follow_watch(struct backend *backend);
void follow_drain(struct backend *backend);
void follow_hurry(struct backend *backend);
int follow_refresh(struct backend *backend, struct error *error);

/* Call after writing to the database. That is no outside change, but it alters the size. */
void follow_note_own_write(struct sqlite_backend *self);
/* The next refresh lists and verifies everything. */
void follow_distrust(struct sqlite_backend *self);
/* Call once the connection is open, before its rows are listed. */
int follow_begin(struct sqlite_backend *self, struct error *error);
