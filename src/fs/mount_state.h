/*
 * The state of one mount.
 *
 * A request is handled under `lock`, but gives it up for slow work: whatever is marked so
 * (base/lock/slow.h), and any call that takes the store's queue. Reads go on meanwhile, and changes
 * wait (serve/dispatch.h). So across slow work, hold a reference to a node that the request does
 * not name. Other threads take the lock briefly: the store's listener, the notifier, and callers of
 * fs_visit_drafts. base/lock/lock.h gives the order of the locks.
 *
 * Functions in fs/ need the lock unless they say otherwise. Only fs_mount and fs_free, which run
 * while no other thread uses the mount, do without it.
 */
#pragma once

#include "base/lock/lock.h"
#include "base/lock/slow.h"
#include "base/time.h"
#include "base/work_queue.h"
#include "fs/commit_wait.h"
#include "fs/fs.h"
#include "fs/lock_table.h"
#include "fs/serve/ahead.h"
#include "fs/serve/dispatch.h"
#include "fs/serve/threads.h"

#include <fuse_lowlevel.h>

enum {
    CONTENTS_KEPT = 8
};

struct fs {
    /* These are not guarded by `lock`. They are set when mounting, or have a lock of their own. */
    struct store *store;
    const struct store_info *info;
    struct fs_options options;
    struct fuse_session *session;
    bool is_mounted;
    struct commit_waits waits;
    struct work_queue refresher; /* sends each fresh_reply; apart, as the notifier may wait long */
    struct work_queue notifier;  /* tells the kernel what to drop from its cache */
    struct request_threads threads;

    struct lock lock;        /* guards the rest */
    pthread_cond_t has_news; /* for fs_await */
    struct dispatch dispatch;
    struct ahead ahead;
    bool is_serving;  /* false once the mount is being stopped */
    bool skips_opens; /* the kernel sends no open or close: for read-only mounts */
    struct save_manager *saves;
    struct estale_retry *retries;
    struct overwrite_run {
        pid_t thread;
        size_t length;
        int64_t time;
    } overwrites; /* the latest thread's; see estale_retry_foresee */

    struct node *root;
    struct node *pages;               /* .markdown, once it has been looked up */
    struct table_build *table_builds; /* see pages/pages.c */
    uint32_t displaced;               /* see dot_directory.h */
    struct node *nodes;
    struct handle *handles;
    struct node *contents[CONTENTS_KEPT]; /* nodes whose content is loaded, though not open */
    bool wants_trim; /* a long listing has been freed, and malloc still has its pages */
    struct map removed_collections; /* the names of empty collections hidden by rmdir */

    struct map side_nodes;  /* by inode number */
    struct node **fd_nodes; /* side nodes whose descriptor side_trim_path_fds may close */
    size_t fd_node_count;
    size_t fd_node_capacity;

    struct {
        struct lock_table table;
        struct lock_waiter *waiters; /* the oldest first */
        ino_t used[1024];            /* for locks_are_used */
    } locks;                         /* see locks.h */

    struct {
        size_t due;
        size_t waiters;
        uint64_t given_up; /* how often a wait for them has been */
    } receipts;            /* see readdir.h */

    struct view_context *views; /* one for each of VIEWS */
    bool has_caches;            /* some view may have a cache */

    struct {
        struct buffer changed; /* paths, each ending in NUL */
        struct buffer deleted;
        bool is_queued;
        pid_t process; /* 0 unless it is running */
    } watchers;        /* see watchers.h */
};
