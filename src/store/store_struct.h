/*
 * What an open store is made of, for the files of store/. Each part has a lock of its own, and the
 * locks are taken in the order in which the parts stand here (base/lock/lock.h).
 */
#pragma once

#include "store/commit/commit.h"
#include "store/commit/progress.h"
#include "store/index/index.h"
#include "store/open/keep_state.h"
#include "store/queue.h"
#include "store/slice.h"

struct store {
    /* Fixed once it is open. */
    struct store_info info;
    struct store_options options;
    struct store_listener listener;
    struct committer *committer; /* null unless it is started */
    struct packer *packer;       /* likewise */
    bool is_open;                /* opening ran to its end */

    struct state_keeper keeper;

    struct commits commits;
    struct queue queue;
    struct live_index index;
    struct progress progress;
};

#define store_log(store, ...) log_printf(&(store)->options.logger, __VA_ARGS__)
