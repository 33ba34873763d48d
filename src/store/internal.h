/*
 * What the files of store/ share. Nothing outside store/ includes this.
 *
 * Locks, in the order they are taken:
 *
 *   commit_lock  one commit, reload or snapshot at a time. Held across slow I/O. Only its holder
 *                frees slots or replaces `base`.
 *   write_lock   the ledger, and the right to change shelves. Held across a save's fsync.
 *   read_lock    never held across I/O. Changing what it guards takes write_lock too, so a holder
 *                of either may read; `progress` and a slot's is_unseen need read_lock alone.
 */
#pragma once

#include "backend/file/fingerprint.h"
#include "backend/file/load.h"
#include "backend/file/owner_lock.h"
#include "backend/file/watch.h"
#include "base/clock.h"
#include "model/file.h"
#include "state/state_db.h"
#include "store/index/entry_table.h"
#include "store/rewrite.h"

#define LINGER_TIME (2 * SECOND)
/* An owner's write this soon after our rename may stem from a read before it. */
#define RACE_WINDOW (2 * SECOND)

/* The file that the last commit replaced, kept in case someone wrote to it at the last moment. */
struct outgoing {
    int fd;
    struct fingerprint expected;
    struct image *image; /* what it holds if it is as expected */
    const char *path;    /* while it still has a name */
    int64_t replaced;
    int64_t expires; /* monotonic */
};

struct progress {
    uint64_t due;       /* the last ticket that needs a commit */
    uint64_t wanted;    /* the last ticket that someone waits for */
    uint64_t requeued;  /* the last ticket that an outside change gave rise to */
    uint64_t committed; /* every ticket up to this is in the store file */
    uint64_t attempts;  /* rounds of the committer begun, and ended */
    uint64_t attempts_ended;
    int64_t fault_since;
    bool is_urgent;
    bool is_stopping;
    struct store_status status;
};

struct store {
    /* Fixed once it is open. */
    struct store_info info;
    struct store_options options;
    char *temporary_paths[2];
    int state_lock;
    bool is_open; /* opening ran to its end */
    int wake;     /* an eventfd, while the committer runs */
    pthread_t committer;
    struct store_listener listener;

    pthread_mutex_t commit_lock;
    int fd; /* the store file, held open so that its inode number is not reused */
    struct fingerprint fingerprint;
    bool must_read;  /* the file may differ from `base`, whatever its fingerprint */
    bool must_write; /* the file needs a commit, whatever the queue holds */
    bool must_tidy;  /* slots have moved or become useless */
    bool link_is_astray;
    struct fingerprint broken;
    struct error broken_reason;
    int64_t disturbed;     /* when an outside change was first noticed that is not yet read; or 0 */
    struct blob *envelope; /* an outside change to it that the store file lacks */
    struct outgoing outgoing;
    struct image *rewritten; /* what a rewrite put in the store file, until it is the base */
    bool rewrite_skips_versions;
    struct watch watch;
    unsigned temporary;   /* which of the two paths the next commit uses */
    bool has_intent;      /* the ledger names that file, though it was not renamed */
    int64_t snapshot_day; /* of the last automatic snapshot; 0 before this process's first */
    int64_t commit_cost;

    pthread_mutex_t write_lock;
    struct state_db *ledger;
    uint64_t sequence;
    uint64_t queued_changes;
    uint64_t queued_bytes;
    int64_t queued_growth;

    pthread_mutex_t read_lock;
    pthread_cond_t progressed;
    struct image *base;  /* the store file's content */
    struct map tables;   /* by directory; a shelf lasts as long as the store */
    struct slot **dirty; /* those with a sequence */
    size_t dirty_count;
    size_t dirty_capacity;
    uint64_t serial;
    struct progress progress;
};

/* For CLEANUP(unlock) pthread_mutex_t *locked = lock(&mutex); */
static inline pthread_mutex_t *lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define KEY_PARAMETERS(key) parameter_string((key).directory), parameter_string((key).name)

/* store.c */
void store_log(const struct store *store, int priority, const char *format, ...) PRINTF_LIKE(3, 4);
void store_log_error(const struct store *store, const struct error *error);
struct slot *store_slot(const struct store *store, struct entry_key key);
/* Gives each collection of `image` a shelf, arranged like it. Needs both locks. */
bool store_arrange(struct store *store, const struct image *image);
/* A file for an entry that nobody has saved or touched. */
struct file store_plain_file(struct store *store, struct entry *entry);
/* A copy with its times worked out; `fallback` is for an entry without a time of its own. */
struct file slot_file(const struct slot *slot, int64_t fallback);
/* The present entries in the base's frame. Needs a lock. */
struct image *store_capture(const struct store *store, bool with_lingering);

/* room.c. -ENOSPC if the queue is full and cannot drain. Needs both locks. */
int queue_check_room(const struct store *store, struct error *error);

/* The rest of this block run inside a ledger transaction, under write_lock. */

/* queue.c */
uint64_t queue_insert(struct store *store, const struct slot *slot, struct entry *before,
                      struct entry *after, int32_t additions);
/* Then, after the transaction and under both locks. The room in `dirty` must be there. */
void queue_mark(struct store *store, struct slot *slot, uint64_t sequence);

/* versions.c */
void versions_add_current(struct store *store, struct entry_key key, struct entry *entry);
void versions_drop_current(struct store *store, struct entry_key key);
void versions_retire(struct store *store, struct entry_key key, struct entry *entry, bool to_trash,
                     bool is_conflict);
void versions_retire_held(struct store *store, struct entry_key key, struct text text);
/* The name is back, as `entry`. What the trash held becomes history, unless it is the same. */
void versions_return(struct store *store, struct entry_key key, struct entry *entry,
                     bool is_conflict);
struct entry *versions_load(struct store *store, struct entry_key key, const char *state);

/* records.c */
void records_put(struct store *store, const struct slot *slot, const struct file *file);
void records_put_position(struct store *store, struct entry_key key, size_t index);
void records_put_positions(struct store *store);
/* At opening: applies the rows to the slots, and corrects those that no longer fit. */
void records_restore(struct store *store);
/* Null unless the entry is aliased. */
const char *records_natural(const struct slot *slot, const struct entry *entry, struct name *name);

/* rejected.c */
/* Keeps a file's held text, if any, which an outside change is about to drop. */
void rejected_keep_held(struct store *store, struct entry_key key, struct text text);

/* The rest need commit_lock, or that the store is not shared yet, and no other lock. */

/* records.c. Records some of the entries that have no row. False when none is left. */
bool records_census(struct store *store);
int records_name_image(struct store *store, struct image *image, struct error *error);

/* absorb.c */
struct absorption {
    const struct image *ancestor; /* what `theirs` was made from */
    struct image *theirs;
    struct image *on_disk;         /* becomes the base: `theirs`, unless that came too late */
    int64_t written;               /* when `theirs` was */
    const struct rewrite *rewrite; /* if `theirs` is our own */
};
int store_absorb(struct store *store, const struct absorption *absorption, struct error *error);

/* outside.c */
struct reading {
    int fd;
    struct stat status;
    struct image *image;
};
void reading_release(struct reading *reading);
/* Reads the store file, whole. ERROR_BUSY while it is being written, unless `despite_writers`. */
int outside_read(const struct store *store, const struct load_options *options,
                 bool despite_writers, struct reading *reading, struct error *error);
struct load_options outside_options(const struct store *store, const char *path);
/* Takes in outside changes. Fails while the file cannot be read, so that nothing is committed. */
int outside_refresh(struct store *store, struct error *error);
/* ERROR_OVERTAKEN if the file has changed since it was read, ERROR_BUSY if it is open for writing.
 */
int outside_check(struct store *store, struct error *error);
/* Makes `*fd`, which it takes, the store file that `base` stands for. */
void store_adopt_file(struct store *store, int *fd, struct fingerprint fingerprint);
/* Merges what was written to the outgoing file, and removes its name. */
int outgoing_check(struct store *store, struct error *error);
/* ERROR_OVERTAKEN if outgoing_check has work to do again. */
int outgoing_is_quiet(const struct store *store, struct error *error);
void outgoing_release(struct outgoing *outgoing);

/* rewrite.c. Makes `rewritten`, if any, the base. Nothing else may be read or committed before. */
int rewrite_absorb(struct store *store, struct error *error);

/* publish.c */
struct publication {
    struct image *image;
    uint64_t through;
    struct owner_lock *lock;
    bool is_renamed; /* set even if making the rename durable then failed */
};
int store_publish(struct store *store, struct publication *publication, struct error *error);
int temporary_clear(struct store *store, struct error *error);

/* commit.c */
int store_commit(struct store *store, struct error *error);
/* Frees what is no longer needed, and records the positions. */
void store_tidy(struct store *store);

/* replay.c */
int store_replay(struct store *store, bool ledger_is_new, struct error *error);

/* snapshots.c */
int snapshots_write(struct store *store, const struct image *image, const char *name,
                    struct name *made, struct error *error);
/* Before the first change of this process, and of each day. */
int snapshots_write_if_due(struct store *store, const struct image *image, struct error *error);
void snapshots_clear_temporary(const struct store *store);
/* Keeps a file that could not be merged, as a named snapshot. */
int snapshots_keep_stray(struct store *store, int fd, struct error *error);

/* committer.c. May be called under any locks. */
void store_wake(const struct store *store);
/* commit.c. Ends the lingering that began before `limit`; returns when the next one began. */
int64_t store_end_lingering(struct store *store, int64_t limit);
/* Whether the error means that someone else is at the file, and may soon be done. */
bool fault_is_passing(int code);
