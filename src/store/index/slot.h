/*
 * A slot is one name in a collection, and all that the store knows about that name.
 *
 * It outlasts its entry. That is how an entry in the trash keeps its position among the others, and
 * how a save is recognised when an owner that never saw it writes the old version back.
 */
#pragma once

#include "model/file.h"
#include "model/name.h"

/* Editors save by removing a file and making it anew. Commits keep the entry this long. */
#define DEFERRED_DELETE_TIME (2 * SECOND)

/*
 * Where the name's entry is. Only slot.c changes it; docs/architecture.md has the diagram. In any
 * state but LIVE the slot can still have a file without an entry: empty, or with conflict markers.
 */
enum __attribute__((packed)) slot_state {
    SLOT_VACANT,   /* there is none */
    SLOT_LIVE,     /* in the mount */
    SLOT_DELETING, /* in the trash, but commits still keep it: a deferred delete */
    SLOT_TRASHED,  /* in the trash */
};

/* A version that the store file held until one of our commits replaced it. */
struct replaced_version {
    struct replaced_version *older;
    uint64_t digest;
    int64_t replaced;
    char natural[]; /* the name that its content suggests, if not the slot's; else empty */
};

/*
 * What a slot needs only around a change to it. It has one from when it is marked dirty, or a
 * commit replaces its entry, until all of this is empty again.
 */
struct slot_activity {
    uint64_t sequence;      /* of its last queued change; 0 if the store file has them all */
    struct entry *deleting; /* what commits keep, in that state */
    struct replaced_version *replaced; /* newest first */
    int64_t since; /* monotonic: when DELETING began, else when a save created the entry; or 0 */
};

/* There is one for every entry, so its size counts. */
struct slot {
    const char *name; /* as in model/shared_name.h; first, for model/name_map.h */
    struct entry_table *table;
    struct file file;     /* a time of TIME_NEVER is yet to be worked out: use slot_file */
    struct entry *stored; /* what the store file holds; borrowed from the index's base */
    struct slot_activity *activity; /* mostly null: read it with slot_activity */
    uint32_t position;              /* in the table */
    uint32_t line;                  /* as in struct item */
    int32_t additions;              /* to the owner's count of entries, by the next commit */
    enum slot_state state;
    bool changed_outside; /* changed from outside, and not saved since */
    bool is_unseen; /* changed from outside, and not opened since; needs only the index's lock */
    bool has_meta;  /* state.db has its row of state/file_meta.h */
};

/* A vacant slot, with a reference of its own to the shared `name`. */
void slot_init(struct slot *slot, struct entry_table *table, const char *name);
void slot_release(struct slot *slot);
/* Never null. It is valid while the queue's lock or the index's is held, and nothing changes. */
const struct slot_activity *slot_activity(const struct slot *slot);
/* Whether it has a queued change. */
bool slot_is_dirty(const struct slot *slot);
struct entry_key slot_key(const struct slot *slot);
bool slot_is_trashed(const struct slot *slot);
/* False once nothing would be lost by freeing it. */
bool slot_is_needed(const struct slot *slot);
/* The entry that a commit writes. */
struct entry *slot_committed_entry(const struct slot *slot);
/* A copy of its file with the times worked out; `fallback` is for an entry without a time. */
struct file slot_file(const struct slot *slot, int64_t fallback);
/* The name that an aliased entry's content would give it, in `name`. Null for any other. */
const char *slot_natural(const struct slot *slot, const struct entry *entry, struct name *name);

/* Gives a new entry the slot's name, and its key if it has one. False without memory. */
bool slot_entry_name(const struct slot *slot, struct entry *entry);
/*
 * A named entry for the slot, with the tokens of `value` in the bytes of `old`, which may be null.
 */
int slot_entry_make(const struct slot *slot, const struct entry *old, struct text value,
                    struct entry **entry, struct error *error);

/* ---- Transitions. They need the locks of the queue and the index. ---- */

/*
 * Exchanges the slot's file with `*file`. With an entry, the slot is LIVE. If it loses its entry,
 * it enters the state `if_removed`; if it had none, its state stays. Only a dirty slot can enter
 * DELETING.
 */
void slot_swap_file(struct slot *slot, struct file *file, enum slot_state if_removed);
/* Puts another form of the stored version, such as an unloaded one, wherever the slot has that. */
void slot_restate(struct slot *slot, struct entry *stored);
/* A deferred delete now keeps `entry` instead. For null, it is over: DELETING becomes TRASHED. */
void slot_defer_for(struct slot *slot, struct entry *entry);
/* For a slot without an entry: whether the trash has one under its name. Ends a deferred delete. */
void slot_set_trashed(struct slot *slot, bool is_trashed);
/* A time other than 0 is kept only by a slot that has its activity, as a dirty one does. */
void slot_set_since(struct slot *slot, int64_t since);
/* For index.c, which lists the dirty slots. */
void slot_set_clean(struct slot *slot);

/* ---- Replaced versions. The times are by the wall clock, to compare with a file's. ---- */

/* Notes that a commit is replacing `stored`. Forgets what was replaced before `limit`. */
void slot_remember(struct slot *slot, int64_t now, int64_t limit);
void slot_forget(struct slot *slot, int64_t limit);
/* Whether a commit at or after `limit` replaced this very version. */
bool slot_recalls(const struct slot *slot, uint64_t digest, int64_t limit);
/* The digest of the first version that a commit at or after `limit` replaced. False if none. */
bool slot_oldest_replaced(const struct slot *slot, int64_t limit, uint64_t *digest);

/* ---- A list of slots that are borrowed. Start from {0}. ---- */

struct slot_list {
    struct slot **slots;
    size_t count;
    size_t capacity;
};

void slot_list_release(struct slot_list *list);
/* False without memory. */
bool slot_list_add(struct slot_list *list, struct slot *slot);
/*
 * By their keys, which needs no lock. That is the order of state.db's tables: a slice that follows
 * it writes a few pages, where one in the store's order would write a page for each entry.
 */
void slot_list_sort(struct slot_list *list);
