/* A store of pairs (support/pairs.h), through its mount on mnt. Strings are kept, as there. */
#pragma once

#include "support/mount.h"
#include "support/pairs.h"

#include <sys/stat.h>

/* Makes PAIRS_STORE and mounts it. */
struct mount *items_mount(const char *pairs, const char *options);
const char *item_path(const char *id);
/* Saves in place. Returns a negative errno. */
int item_save(const char *id, const char *value);
/* The value in any one entry's file, or null if that cannot be opened. Fails if it is not whole. */
const char *item_value(const char *path);
/* What the mount shows, in the order of the names. */
const char *items_shown(void);
/* Fails the test unless the mount comes to show this. It only reads, so caches stay in the way. */
void items_await(const char *pairs);
/* Commits by fsync on the directory, or fails the test. */
void items_sync(void);
/* The values in an entry's history, oldest first and joined by spaces. */
const char *item_history(const char *id);
/* One jq filter's view of `entryfs status`, without the final newline. */
struct text items_status(const char *filter);
/* Waits for `entryfs status` to report a fault with these words. */
void items_await_fault(const char *words);
