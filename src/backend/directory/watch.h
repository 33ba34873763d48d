/* Which paths in a tree have changed, by inotify. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Start from TREE_WATCH_NONE, which knows nothing, and so always asks for a whole survey. */
struct tree_watch {
    int fd;
    struct map directories; /* by watch descriptor */
    struct buffer changed;  /* paths, each ending in NUL */
    bool needs_survey;      /* anything may have changed */
    bool has_gaps;          /* some directory could not be watched */
};

#define TREE_WATCH_NONE ((struct tree_watch){.fd = -1})

void tree_watch_start(struct tree_watch *watch);
void tree_watch_release(struct tree_watch *watch);
/* Watches a directory whose path in the tree is `path`. With a null path, its events only wake. */
void tree_watch_add(struct tree_watch *watch, const char *directory, const char *path);
/* Takes the events that have come. */
void tree_watch_drain(struct tree_watch *watch);
void tree_watch_note(struct tree_watch *watch, const char *path);
