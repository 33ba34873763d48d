/*
 * The mounted filesystem. This header is free of libfuse.
 *
 *     fs_mount, fs_run, fs_unmount, fs_free
 *
 * fs_mount starts the store's committer, and fs_free stops it.
 */
#pragma once

#include "save/save_manager.h"

#include <signal.h>

struct fs;

struct fs_options {
    const char *mountpoint;
    int channel;                /* the /dev/fuse that mount.fuse3 has mounted already; else 0 */
    const char *kernel_options; /* further options for libfuse, each after a comma */
    bool is_sync;               /* every save waits for its commit */
    uint32_t listed; /* a bit for each dot directory that the root lists: see fs_hidden_name */
    bool forbids_symlinks; /* the kernel follows none in the mount */
};

/* The signals that end fs_run. Block them before the first thread is started. */
void fs_stop_signals(sigset_t *signals);

int fs_mount(struct store *store, const struct fs_options *options, struct fs **fs,
             struct error *error);
/* Serves requests until the mount is gone, or one of those signals arrives. */
int fs_run(struct fs *fs, struct error *error);
/* Ends the drafts that are still open as a close would, and detaches the mount. */
void fs_unmount(struct fs *fs);
/* Accepts null, and nulls the variable. */
void fs_free(struct fs **fs);

/* These two may be called from any thread that does not hold the lock, until fs_free. */

/* Waits until the kernel has dropped what it cached of entries that have changed so far. */
void fs_settle(struct fs *fs);
/* Visits the entries that are open for writing. */
void fs_visit_drafts(struct fs *fs, draft_visitor *visit, void *context);

/* The name of a dot directory, such as ".trash". Null past the last. */
const char *fs_hidden_name(size_t index);
/*
 * Adds the names of the dot directories that are not `listed`, such as .trash, separated by spaces.
 * One that a mount leaves out, because a side file has its name, goes to `displaced`.
 */
void fs_list_hidden(const struct store_info *info, uint32_t listed, struct buffer *hidden,
                    struct buffer *displaced);
/* The state may have been written anew: serves side files from the directory now at its path. */
void fs_follow_state(struct fs *fs);
