/*
 * The change log's table. An event says that one name went from one version to another; the texts
 * are in state/versions.h. The events of one program's burst of saves share a change number.
 *
 * A save's event is written as part of its row in the journal, so it costs no page of its own and
 * survives exactly when the save does. A trigger moves it here when that row leaves the journal.
 * Another drops all but the newest EVENTS_KEPT.
 */
#pragma once

#include "model/name.h"
#include "state/state_db.h"
#include "json/secret.h"

#define EVENTS_KEPT 200000
/* Stands for a version that a purge has altered or dropped. */
#define DIGEST_FORGOTTEN 1

/* State files hold the numbers of these two. */
enum event_source {
    SOURCE_PROGRAM,   /* it saved through the mount */
    SOURCE_COMMAND,   /* one of entryfs's own */
    SOURCE_OWNER,     /* it wrote to the store while entryfs was watching */
    SOURCE_UNWATCHED, /* the same, at some time before this opening */
};

enum event_kind {
    EVENT_WRITE,   /* an entry was created, edited or deleted */
    EVENT_MOVE,    /* it left this name for that of the event before */
    EVENT_APPEND,  /* its log grew, and the old version was not kept */
    EVENT_RESTATE, /* it has a new digest, as it was read back from the backend */
    /* The rest have no entry. Like the one above, they belong to no change. */
    EVENT_ENVELOPE,  /* the text outside the entries changed */
    EVENT_OPENING,   /* entryfs began to watch the store again */
    EVENT_BEGINNING, /* what the store was before this is not known; `program` may say why */
};

enum {
    PROGRAM_NAME_SIZE = 16
};

/* What an event adds to a row of the journal. */
struct event_note {
    int64_t id;          /* counts up from 1 */
    int64_t change;      /* likewise; 0 for none */
    int64_t first;       /* the id of that change's first event */
    int64_t last_change; /* the highest number given out so far */
    int64_t time;        /* the same for all that took effect together */
    enum event_source source;
    enum event_kind kind;
    char program[PROGRAM_NAME_SIZE]; /* any bytes */
};

struct event {
    struct event_note note;
    struct entry_key key; /* two empty strings for none */
    uint64_t before;      /* digests; 0 for no entry */
    uint64_t after;
    /* APPEND, RESTATE: the length of the log before. OPENING: when watching had last ended. */
    int64_t number;
};

void events_add(struct state_db *db, const struct event *event);
/* At most `limit` of those with an id above `after`, the oldest first. */
struct rows events_select(struct state_db *db, int64_t after, size_t limit);
bool events_next(struct rows *rows, struct event *event);
/* The newest event's `id`, `last_change` and `time`. */
struct event_note events_last(struct state_db *db);

/* These two leave it to the caller to add an EVENT_BEGINNING. */
void events_clear(struct state_db *db);
/* Once the versions are purged: removes the secret from names, and forgets the digests it had. */
void events_purge(struct state_db *db, struct secret *secret);
