/*
 * A revision is what `undo` or `restore --at` means to do: for each of some names, the entry that
 * it is to have. It takes effect as one change, all at once, through the journal like any save.
 *
 *     revision_begin, undo_plan or rewind_plan, [revision_apply], revision_release
 */
#pragma once

#include "ops/changes/past.h"

/* One name. */
struct cell {
    struct entry_key key;
    struct file present;   /* all zero if there is no such file */
    struct entry *planned; /* null for none. It is `present.entry` until a plan changes it. */
    struct cell *from;     /* the name that the planned entry has now, if that is another */
    struct cell *to;       /* the reverse */
    struct entry *leaving; /* while it is on its way there */
};

/* Why an entry is not as the user may expect. */
struct remark {
    struct entry_key key;
    char *text;
    bool is_problem; /* something of the change remains */
};

/* Start from {0}. */
struct revision {
    struct store *store;
    struct lock *hold; /* from store_hold_still; release it before anything that may block */
    struct log_mark mark;
    struct timeline timeline;
    struct past past;
    struct cell **cells;
    size_t cell_count;
    size_t cell_capacity;
    struct map by_path;
    struct remark *remarks;
    size_t remark_count;
    size_t remark_capacity;
};

/* Reads the change log, and holds the store still until revision_apply. */
int revision_begin(struct revision *revision, struct store *store, struct error *error);
void revision_release(struct revision *revision);
/* Drops the cells and the remarks, to plan anew. */
void revision_clear(struct revision *revision);

/* The cell for the event's name. Null without memory. */
struct cell *revision_cell(struct revision *revision, const struct event *event);
/* Null if the revision has none for that name. */
const struct cell *revision_find(const struct revision *revision, struct entry_key key);
/* `key` must last as long as the revision. */
int revision_remark(struct revision *revision, struct entry_key key, bool is_problem,
                    const char *text, struct error *error);
/*
 * Plans `entry`, which is pinned or null, for the name `key`, which is usually the cell's. If the
 * store could not take it, adds a problem instead. Returns whether it was planned.
 */
int revision_plan(struct revision *revision, struct cell *cell, struct entry_key key,
                  struct entry *entry, struct error *error);

/* What is to happen to a name. False if nothing is, or if it is only renamed away. */
bool cell_action(const struct cell *cell, enum action *action);
/* `command` is its name in the change log. */
int revision_apply(struct revision *revision, const char *command, struct error *error);
