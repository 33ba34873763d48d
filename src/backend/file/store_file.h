/* The store file as it was last read or written, and whether it has changed since. */
#pragma once

#include "backend/file/fingerprint.h"
#include "backend/file/watch.h"
#include "base/error.h"

/*
 * store_file.c makes every transition:
 *
 *   any state -> CURRENT  it was read or written (store_file_adopt)
 *   any state -> STALE    someone was seen writing it (store_file_drain, store_file_distrust)
 *   STALE -> CURRENT      they only appended, and the host has those lines (store_file_trust)
 *   any state -> BROKEN   it was read, and cannot stand for the store (store_file_reject)
 */
enum store_file_state {
    STORE_FILE_CURRENT, /* the host has its content, for as long as `fingerprint` fits */
    STORE_FILE_STALE,   /* it must be read again, even if `fingerprint` fits */
    STORE_FILE_BROKEN,  /* reading it again is no use, for as long as `fingerprint` fits */
};

/* How far a JSON Lines file has been read: see appended.h. */
struct followed_lines {
    bool is_followed;  /* it is JSON Lines, and seems only to have grown since it was read */
    uint64_t size;     /* of the part that the host has */
    int64_t verify_at; /* monotonic: when to compare that part again; or TIME_NEVER */
};

struct store_file {
    enum store_file_state state;
    struct fingerprint fingerprint;
    int fd;              /* the last good file, kept open so that its inode number is not reused */
    struct error reason; /* why it is broken */
    struct watch watch;
    struct followed_lines lines;
};

#define STORE_FILE_NONE ((struct store_file){.fd = -1, .watch = WATCH_NONE})

void store_file_release(struct store_file *file);
/* Takes `*fd`. The file begins with `image`, in `size` bytes. */
void store_file_adopt(struct store_file *file, int *fd, struct fingerprint fingerprint,
                      const struct image *image, uint64_t size);
void store_file_trust(struct store_file *file);
/* Distrusts it, and follows its lines no more until it has been read whole. */
void store_file_note_rewrite(struct store_file *file);
void store_file_distrust(struct store_file *file);
void store_file_reject(struct store_file *file, struct fingerprint fingerprint,
                       const struct error *reason);
/* Takes the events that inotify has for it. */
void store_file_drain(struct store_file *file);
/* The same, for the events since the last call, during which we have read the file ourselves. */
void store_file_drain_own(struct store_file *file);
/* Draining after a read swallows the events of a write meanwhile, so another look follows soon. */
#define RECHECK_PAUSE (5 * MILLISECOND)

/* 1 if it needs reading, 0 if not. Fails if it is gone, or still broken. */
int store_file_has_changed(struct store_file *file, const char *path, struct error *error);
/* These fill in ERROR_BUSY and ERROR_OVERTAKEN. */
int error_being_written(const char *path, struct error *error);
int error_keeps_changing(const char *path, struct error *error);
/* Like error_being_written, but names a process that has this file open, if it finds one. */
int error_held_open(const char *path, int fd, struct error *error);
