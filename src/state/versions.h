/*
 * Kept versions of entries, with their texts. Each is in one of three states:
 *
 *   current  what was last saved: the text of a queued change, and afterwards a copy in case the
 *            owner replaces the entry while entryfs is not running
 *   history  replaced; the newest HISTORY_KEPT of each entry are kept, and every conflict
 *   trash    deleted; at most one for each name
 */
#pragma once

#include "model/entry.h"
#include "model/name.h"
#include "state/state_db.h"

enum {
    HISTORY_KEPT = 20
};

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
    struct text text; /* only from the selections that say so */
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
/* With their texts: the one with this id, and all. */
struct rows versions_select_one(struct state_db *db, int64_t id);
struct rows versions_select_all(struct state_db *db);
bool versions_next(struct rows *rows, struct version *version);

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

/* For purging. */
void versions_set_text(struct state_db *db, int64_t id, struct text text, uint64_t digest,
                       size_t view_size);
void versions_rename(struct state_db *db, int64_t id, const char *name, enum version_state state);
void versions_delete(struct state_db *db, int64_t id);

/* entry_pinned within a transaction, which fails if the text cannot be read. */
struct entry *versions_pin(struct state_db *db, struct entry *entry);
