/*
 * The step from one version of a store to the next. It is what passes between the store and a
 * backend, in both directions: a commit goes down as one, and an outside change comes up as one.
 */
#pragma once

#include "model/image.h"

/* An addition has no `before`, and a deletion no `after`. Both are borrowed from the images. */
struct change {
    const struct collection *collection;
    struct entry *before;
    struct entry *after;
};

/* Start from {0}. */
struct changeset {
    struct image *before;
    struct image *after; /* has the order of the entries, and the envelope */
    struct change *changes;
    size_t count;
    size_t capacity;
};

void changeset_release(struct changeset *changeset);
/* False without memory. */
bool changeset_add(struct changeset *changeset, struct change change);
/* A copy of its changes in the order of their keys, to free. Null without memory. */
struct change *changeset_sorted(const struct changeset *changeset);
/*
 * Compares two images of named entries, and takes a reference to each. Where an entry has the same
 * bytes in both, `after` gives up its own copy for that of `before`, so that memory does not
 * double. It must not be shared with another thread yet. The changes point into the images'
 * collections, which image_settle may reorder.
 */
int changeset_between(struct changeset *changeset, struct image *before, struct image *after,
                      struct error *error);
bool changeset_alters_envelope(const struct changeset *changeset);
struct entry_key change_key(const struct change *change);

enum {
    INTENT_WORDS = 11
};

/* A backend's note to itself, from which it can tell after a crash whether a commit took effect. */
struct intent {
    uint64_t words[INTENT_WORDS];
};
