/*
 * The change log in memory, read two ways: as changes, and as the course of each name.
 *
 *     store_read_events into `events`, timeline_index, any of the rest, timeline_release
 */
#pragma once

#include "store/changes/change_log.h"

struct logged_change {
    const struct event **events; /* the oldest first */
    size_t count;
    struct event_note note; /* of its last event */
    bool is_whole;          /* the log has not dropped its first events */
};

/* Start from {0}. */
struct timeline {
    struct event_list events;
    struct logged_change *changes; /* the one that ended last comes last */
    size_t change_count;
    const struct event **next;      /* see timeline_next */
    const struct event **by_change; /* what the changes point into */
};

int timeline_index(struct timeline *timeline, struct error *error);
void timeline_release(struct timeline *timeline);

/* An event's directory and name as one key for a map. It lasts as long as the timeline. */
struct text event_path(const struct event *event);
/* The next event to the same name, or null. */
const struct event *timeline_next(const struct timeline *timeline, const struct event *event);
/* If the event is a rename to a name that was free: the event to that name. Else null. */
const struct event *timeline_arrival(const struct timeline *timeline, const struct event *event);
/* The last event to the entry that `event` has left behind, through all later renames. */
const struct event *timeline_follow(const struct timeline *timeline, const struct event *event);
/* The event, or else the last of those that follow it and only read its version back. */
const struct event *timeline_settle(const struct timeline *timeline, const struct event *event);
/* Whether that entry was deleted later, and its name has gone to another. */
bool timeline_is_replaced(const struct timeline *timeline, const struct event *event);

enum action {
    ACTION_CREATED,
    ACTION_EDITED,
    ACTION_DELETED,
    ACTION_RENAMED, /* and perhaps edited */
    ACTION_COUNT,
};

/* "created" and so on. */
const char *action_name(enum action action);

/* What a change comes to for one entry. An editor's delete and create, for one, make an edit. */
struct effect {
    const struct event *first; /* has the old name and version */
    const struct event *last;  /* has the new ones */
};

enum action effect_action(struct effect effect);

/* Start from {0}. */
struct effects {
    struct effect *items;
    size_t count;
};

/*
 * In the order in which they began. If it `splits`, an entry has several wherever another writer
 * changed it in between.
 */
int effects_find(const struct timeline *timeline, const struct logged_change *change, bool splits,
                 struct effects *effects, struct error *error);
void effects_release(struct effects *effects);
