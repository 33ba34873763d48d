/*
 * Telling which saves are one change in the change log. A burst is the saves of one process, as
 * long as it does not pause. It passes on to the next process if that looks like the next turn of
 * a loop: the same command, from the same parent, straight after the last has ended, on another
 * file. This goes only by what save/last_seen.h has already read from /proc.
 */
#pragma once

#include "save/process.h"
#include "store/changes/actor.h"

enum {
    BURSTS_MAX = 32,
    BURST_FILES_REMEMBERED = 64,
};

struct burst {
    struct actor actor;
    uint64_t task; /* these two are of the process that began it */
    bool is_shell;
    uint64_t temporary;     /* the hash of the last file that it wrote and renamed away */
    struct process process; /* the latest to take part */
    int64_t used;           /* monotonic; 0 if there is no such burst */
    size_t process_files;   /* how many files that process has changed */
    /* Hashes of the latest files that it changed, in a ring. 0 for one that was renamed away. */
    uint64_t files[BURST_FILES_REMEMBERED];
    size_t file_count;
};

/* Start from {0}. */
struct bursts {
    struct burst items[BURSTS_MAX];
};

/*
 * The actor for a process that is about to change the file `key`, perhaps by renaming `from` to it.
 * `replaces` says that such a rename finds a file there. Valid until the next call.
 */
struct actor *bursts_join(struct bursts *bursts, const struct process *process,
                          struct entry_key key, struct entry_key from, bool replaces);
