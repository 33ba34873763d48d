/*
 * Writing the change log. Whatever changes the entry that a slot shows tells the recorder, in the
 * transaction that records the new version. All of it needs the queue's lock, unless it says not.
 */
#pragma once

#include "model/entry.h"
#include "store/changes/actor.h"

struct store;

enum {
    FOLLOWERS_MAX = 16
};

/* Events that own their names. Start from {0}. */
struct event_list {
    struct event *items;
    size_t count;
    size_t capacity;
};

/* False without memory. */
bool event_list_add(struct event_list *list, const struct event *event);
void event_list_release(struct event_list *list);

struct recorder {
    int64_t last_event; /* the highest numbers given out */
    int64_t last_change;
    int64_t sealed; /* the changes up to this take no more saves */
    struct actor owner;
    int64_t owner_began;   /* the time of the first write in that change */
    struct actor rewriter; /* of the latest rewrite */

    struct event opening;
    /* The table of files names every entry, so the next opening can tell what changed meanwhile. */
    bool knows_entries;
    size_t unwatched_additions;
    struct event_list unwritten; /* what state.db could not take, such as all of a reader's */

    int followers[FOLLOWERS_MAX]; /* eventfds */
    size_t follower_count;
    bool has_woken; /* no follower has read the log since */
};

/* Numbers an event that the caller will write as part of the journal. `actor` may be null. */
struct event_note recorder_note(struct store *store, struct actor *actor, enum event_kind kind,
                                int64_t time);
/* Records any other. Does nothing if a write leaves the entry as it was. */
void recorder_add(struct store *store, struct actor *actor, int64_t time, struct event event);
struct event event_of_write(struct entry_key key, struct entry *before, struct entry *after);
/* The actor for an outside change that is taken in at `time`. */
struct actor *recorder_owner(struct store *store, int64_t time);
/* Takes the lock itself. What the next rewrite changes is put down to this command. */
void recorder_begin_rewrite(struct store *store, const char *command);
/* The log forgets all, or with a secret what could give that away. */
void recorder_erase(struct store *store, struct secret *secret);

/* ---- Opening and closing, in this order ---- */

void recorder_open(struct store *store);
/* The entry is not as the table of files has it. True if the caller must bring that up to date. */
bool recorder_add_unwatched(struct store *store, struct entry_key key, uint64_t before,
                            struct entry *after);
/* These take the lock and a transaction themselves, and do without if that fails. */
void recorder_start(struct store *store);
/* The table of files names every entry, and does so up to this moment. Needs the commit lock. */
void recorder_note_watched(struct store *store);
