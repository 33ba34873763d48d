/*
 * Which version of which entry each process saw last. This only keeps the records, within limits;
 * save_base.h says what they mean. Without memory, a record is not made.
 *
 * A process is remembered for a while after it has ended, since another may save what it printed.
 * When room is needed, the process with the most records gives up its oldest, so that a search
 * through a whole store does not push out an editor's.
 */
#pragma once

#include "base/map.h"
#include "model/entry.h"
#include "model/name.h"
#include "save/process.h"

#include <sys/queue.h>

enum {
    CLIENT_SOURCES_MAX = 8
};

enum seen_how {
    SEEN_READ,
    SEEN_SAVED,       /* the process saved this text, as a change to a version that it knew */
    SEEN_SAVED_BLIND, /* it saved this text, and has never read the entry */
};

/* What a codec notes about a saved text for the writer's next save, such as hashes of fields. */
struct save_memo {
    uint64_t values[4];
};

/* What a thread read before another thread of its process used the entry; see thread_reads.h. */
struct thread_read {
    struct thread_read *next;
    struct entry *entry;
    int64_t time; /* monotonic */
    pid_t thread;
    bool is_overtaken; /* another thread has saved the entry since */
};

struct seen {
    TAILQ_ENTRY(seen) link;
    /* Set these two with last_seen_set. Either may be unloaded, or null. */
    struct entry *entry;
    struct entry *reread; /* a later version that it opened, but may not have shown to anyone */
    pid_t reader;         /* the thread that read the later of those two; 0 after a save */
    int64_t read_time;    /* monotonic */
    struct thread_read *thread_reads; /* of the other threads, the latest first */
    enum seen_how how;
    struct save_memo memo;
    int64_t time;               /* monotonic */
    uint64_t written_with_copy; /* what the process has written once it has copied `reread` */
    unsigned lock_misses; /* how often it has looked in vain for emacs's lock since `reread` */
    bool was_refused;     /* its last save was refused */
    bool is_for_lock;     /* it is a shell that opened the file for flock(1), and may not read it */
    char key[];           /* "DIRECTORY/NAME" */
};

/* A process that has used the mount. */
struct client {
    TAILQ_ENTRY(client) link;
    struct process process;
    int64_t inspected; /* monotonic, as are the other times */
    int64_t used;
    int64_t view_read; /* when it last read a file of a view, such as .history; or 0 */
    bool has_ended;
    bool mixes_threads; /* it has begun a save in one thread, and gone on with it in another */
    uint64_t sources[CLIENT_SOURCES_MAX]; /* the files whose text it may be saving */
    size_t source_count;
    struct map by_key;
    TAILQ_HEAD(, seen) records; /* the oldest first */
    size_t bytes;
};

struct last_seen {
    struct map by_id;
    TAILQ_HEAD(client_list, client) clients; /* the one that was used last comes first */
    size_t count;                            /* of records */
    size_t bytes;
    int64_t swept;
    int64_t view_read; /* the latest of the clients' times of that name */
};

void last_seen_init(struct last_seen *table);
void last_seen_release(struct last_seen *table);

/*
 * The client for a process that is calling now; see process.h for when that may be asked. Null for
 * process 0. This and last_seen_trim may free other clients and records.
 */
struct client *last_seen_meet(struct last_seen *table, pid_t id);
/* The same without looking at /proc. Null if it has not been met. */
struct client *last_seen_client(const struct last_seen *table, pid_t id);

/* `client` may be null. */
struct seen *last_seen_find(const struct client *client, struct entry_key key);
/* Finds or adds the record, and makes it the client's newest. Call last_seen_trim afterwards. */
struct seen *last_seen_claim(struct last_seen *table, struct client *client, struct entry_key key);
/* Takes references of its own. */
void last_seen_set(struct last_seen *table, struct client *client, struct seen *seen,
                   struct entry *entry, struct entry *reread);
/* Copies `read` to the front of the record's list, with a reference of its own. */
void last_seen_add_read(struct last_seen *table, struct client *client, struct seen *seen,
                        struct thread_read read);
/* Takes the read that `*link` points to out of its list. */
void last_seen_remove_read(struct last_seen *table, struct client *client,
                           struct thread_read **link);
/* Forgets what is past the limits. */
void last_seen_trim(struct last_seen *table);
