/* inotify on the store file and its directory. */
#pragma once

#include <stdbool.h>

struct watch {
    int fd; /* to poll; negative where inotify is not to be had, and the caller must look itself */
    int directory;
    int file;
};

#define WATCH_NONE ((struct watch){-1, -1, -1})

void watch_init(struct watch *watch, const char *path);
void watch_release(struct watch *watch);
/* Follows the file now at `path`, so that writes under another name or a bind mount show too. */
void watch_follow(struct watch *watch, const char *path);
/*
 * Takes all waiting events. True if someone closed the file after writing it, which its size and
 * time need not show.
 */
bool watch_drain(struct watch *watch);
