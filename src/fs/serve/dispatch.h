/*
 * Which requests may overtake which.
 *
 * 1. A request that can change anything runs only when the earlier ones of its kind have ended. So
 *    saves keep their order, and drafts, file locks and the save manager see one at a time. Those
 *    that must wait are copied to a list, and take no thread.
 * 2. A request that only reads runs at once, also while a change is in slow work.
 * 3. A program does not wait for the release that follows its last close. Where that release still
 *    has to save or refuse a text, a read that could tell waits for it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fs;
struct fuse_buf;

struct dispatch {
    bool is_changing;
    struct waiting_change *first;
    struct waiting_change *last;
    uint64_t changes_ended;
    uint64_t late_saves;       /* how many releases as in 3 have arrived */
    uint64_t late_saves_ended; /* and how many have ended */
};

/* Handles a request, or leaves it to the thread that is busy with a change. */
void dispatch_request(struct fs *fs, const struct fuse_buf *buffer);
/* Whether this thread is handling a change. */
bool dispatch_is_in_change(void);
bool dispatch_has_late_saves(const struct fs *fs);
/* For 3. It may give up the lock. In a request that is a change it does nothing. */
void dispatch_await_late_saves(struct fs *fs);
/* Likewise waits for the change that is in slow work. False if there is none. */
bool dispatch_await_change(struct fs *fs);
