/*
 * The index as an image: the live entries, in the base's envelope. Most of the work is done ahead,
 * in slices, and the changes that came meanwhile are filled in at the end.
 *
 *     [capture_ahead], take a lock, capture_finish, let it go, capture_release
 */
#pragma once

#include "store/index/index.h"

/* Start from {0}, and set the first two. */
struct capture {
    struct live_index *index;
    bool for_commit; /* a commit also wants the entries of deferred deletes */
    struct image
        *ahead; /* an item for each position so far, with no entry where the slot has none */
    uint64_t epoch;
};

/* Takes the index's lock again and again. If it fails, capture_finish has all the work to do. */
void capture_ahead(struct capture *capture);
/* The index as it is now. Needs the queue's lock or the index's. Null without memory. */
struct image *capture_finish(struct capture *capture);
void capture_release(struct capture *capture);

/*
 * In place of all those, for a commit to a backend that does not store the order of its entries.
 * After a few changes it does not visit the slots. Needs the commit lock too.
 */
struct image *capture_unordered(struct live_index *index);
