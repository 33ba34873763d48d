/*
 * inotify on the directories that lead to a store, and on its state. inotify follows a directory
 * wherever it is moved, so these watches are renewed to stay with the path.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start from {0}. */
struct path_watch {
    int *descriptors; /* inotify's */
    size_t count;
    size_t capacity;
};

/*
 * Watches what `path` leads through now, and nothing else. Where it breaks off, watches for the
 * missing directory to appear. Returns whether the store's own directory is watched.
 */
bool path_watch_renew(struct path_watch *watch, int inotify, const char *path);
void path_watch_release(struct path_watch *watch);
