/*
 * Runs each operation of the store again and again, with a fault at each of its steps in turn.
 * Afterwards the store file is the old or the new one, nothing acknowledged is missing, no
 * descriptor is left open, and the store works again.
 */
#pragma once

#include "fault/seam.h"

#include <stdbool.h>
#include <stddef.h>

enum outsider {
    OUTSIDER_NONE,
    OUTSIDER_ADDS,
    OUTSIDER_EDITS,
};

struct fault {
    const char *name;
    int answer;             /* for the I/O interceptor (fault/seam.h); 0 is a crash */
    unsigned allocators;    /* if not 0: these (fault/allocator.h) fail, and I/O does not */
    bool lasts;             /* later calls get it too */
    bool is_fatal;          /* the process dies after the operation */
    enum outsider outsider; /* what the owner does before the next opening */
    bool is_thorough;       /* only under ENTRYFS_TEST_LONG */
    size_t stride;          /* without ENTRYFS_TEST_LONG, only every so many calls; 0 for all */
    size_t opening_stride;  /* if not 0: the same where the operation is opening */
};

/* For trials that are not about pairs. Between these two the fault strikes; `observe` sees each
 * call. */
void sweep_faults_start(void (*observe)(const struct call *call));
void sweep_faults_stop(void);
/* Runs `run` for each call that each fault without an outsider can strike. */
void sweep_trials(void (*run)(const struct fault *fault), bool is_opening);

/* The whole of a test program's main. */
int sweep_main(const struct fault *faults, size_t count);
