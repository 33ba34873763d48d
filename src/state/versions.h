/*
 * Kept versions of entries, with their texts. Each is in one of three states:
 *
 *   current  what was last saved: the text of a queued change, and afterwards a copy in case the
 *            owner replaces the entry while entryfs is not running
 *   history  replaced; state/history/ packs these, and says how long they are kept
 *   trash    deleted; at most one for each name
 *
 * A version keeps its id from state to state, and no id is used twice.
 */
#pragma once

#include "model/entry.h"
#include "model/name.h"
#include "state/history/texts.h"
#include "state/state_db.h"

enum {
    HISTORY_KEPT = 20
};

/* For the files of state/: the order in which the index has an entry's history. */
#define VERSIONS_NEWEST_FIRST "time / 1000000000 DESC, ordinal DESC"

/* Marks a version in the history that is text with conflict markers. No JSON has this digest. */
#define DIGEST_OF_UNMERGED 0

enum version_state {
    VERSION_CURRENT,
    VERSION_HISTORY,
    VERSION_TRASH,
};

/* What lost the conflict that a version is kept for. State files hold these numbers. */
enum conflict {
    NO_CONFLICT,
    LOST_THEIR_EDIT,   /* this version, to a save or a delete */
    LOST_THEIR_DELETE, /* their delete of this version, to a save */
    LOST_SAVE,         /* this version, to the owner's write */
    LOST_DELETE,       /* our delete of this version, to the owner's write */
};

struct version {
    int64_t id;
    struct entry_key key;
    enum version_state state;
    int64_t time;     /* when it was replaced or deleted */
    unsigned ordinal; /* among an entry's history of the same second, from 1 */
    uint64_t digest;
    size_t view_size;
    enum conflict conflict;
};

enum version_set {
    VERSIONS_TRASH,
    VERSIONS_HISTORY,
    VERSIONS_CONFLICTS, /* of the other two */
};

/* Oldest first. A null directory or name in `key` matches any. */
struct rows versions_select(struct state_db *db, enum version_set set, struct entry_key key);
/* The current and the trashed ones: what each name held last. */
struct rows versions_select_latest(struct state_db *db);
/*
 * Of an entry's history: the latest `count`, oldest first; and the one of this second and ordinal.
 */
struct rows versions_select_recent(struct state_db *db, struct entry_key key, size_t count);
struct rows versions_select_stamped(struct state_db *db, struct entry_key key, int64_t time,
                                    unsigned ordinal);
struct rows versions_select_one(struct state_db *db, int64_t id);
/* In any state, newest first. A digest of 0 matches any. */
struct rows versions_select_by_digest(struct state_db *db, struct entry_key key, uint64_t digest);
/* Those that share a keyframe (state/history/texts.h) follow each other. */
struct rows versions_select_all(struct state_db *db);
bool versions_next(struct rows *rows, struct version *version);

/* A version's text, in place of what `out` holds. -ENOENT if it is gone, and -EIO if damaged. */
int versions_read(struct state_db *db, int64_t id, struct buffer *out);
/* The id of an entry's current or trashed version, or 0. */
int64_t versions_find(struct state_db *db, struct entry_key key, enum version_state state);
/* That version as an entry without a name, or null. */
struct entry *versions_load(struct state_db *db, struct entry_key key, enum version_state state);
/* Whether the entry ever had this digest, as far as is remembered. */
bool versions_include(struct state_db *db, struct entry_key key, uint64_t digest);

/* Adds `entry` as a current version, unless it is one already, and returns its id. */
int64_t versions_add_current(struct state_db *db, struct entry_key key, struct entry *entry);
void versions_drop_current(struct state_db *db, struct entry_key key);
/* Keeps `entry`, which is being replaced or deleted, in the history or trash. Returns its id. */
int64_t versions_retire(struct state_db *db, struct entry_key key, struct entry *entry,
                        enum version_state state, enum conflict conflict);
/* Keeps text with conflict markers, which is being replaced, in the history. */
void versions_retire_unmerged(struct state_db *db, struct entry_key key, struct text text);
/* The name is back, as `entry`. What the trash had becomes history, unless it is the same. */
void versions_untrash(struct state_db *db, struct entry_key key, struct entry *entry,
                      enum conflict conflict);
/* Marks an entry's current version as LOST_SAVE, or its trashed one as LOST_DELETE. */
void versions_mark_conflict(struct state_db *db, struct entry_key key);
/* Makes the version with this digest, or every one for 0, an ordinary one again. */
void versions_clear_conflict(struct state_db *db, struct entry_key key, uint64_t digest);
/* Drops every version that no queued change needs. */
void versions_vacuum(struct state_db *db);

/* For purging. The first drops the copies of names and texts that are no version's. */
void versions_begin_purge(struct state_db *db);
void versions_set_text(struct state_db *db, struct packing *packing, int64_t id, struct text text,
                       uint64_t digest, size_t view_size);
void versions_rename(struct state_db *db, int64_t id, const char *name, enum version_state state);
void versions_delete(struct state_db *db, int64_t id);

/* entry_pinned within a transaction, which fails if the text cannot be read. */
struct entry *versions_pin(struct state_db *db, struct entry *entry);
