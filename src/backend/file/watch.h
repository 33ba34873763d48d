/* inotify on the store file and its path: who writes the file, and whether anyone reads it. */
#pragma once

#include "backend/backend.h"
#include "backend/file/path_watch.h"

struct watched_file {
    int descriptor; /* inotify's; negative for none */
    struct readers readers;
    bool was_written; /* closed after writing, which its size and time need not show */
};

struct watch {
    int fd; /* to poll; negative where inotify is not to be had, and the caller must look itself */
    struct path_watch directories;
    bool ignores_reads; /* while they are our own; a reader still shows when it closes the file */
    struct watched_file file;
    struct watched_file next; /* the file that a commit is about to rename into place */
};

#define WATCH_NONE ((struct watch){-1, {0}, false, {.descriptor = -1}, {.descriptor = -1}})

void watch_init(struct watch *watch, const char *path);
void watch_release(struct watch *watch);
/* Watches the directories that `path` leads through now, in case one was moved or replaced. */
void watch_renew(struct watch *watch, const char *path);
/* Follows the file now at `path`, so that writes under another name or a bind mount show too. */
void watch_follow(struct watch *watch, const char *path);
/* Watches a commit's new file before the rename, so that not even its first reader is missed. */
void watch_prepare(struct watch *watch, const char *temporary);
/* After the rename: follows that file, and returns who read the old one. */
struct readers watch_advance(struct watch *watch);
/* Takes all waiting events, and notes them in `file` and `next`. */
void watch_drain(struct watch *watch);
