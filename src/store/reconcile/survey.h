/*
 * What is found out about a change to the store file before any of it is merged: which slots it
 * touches, and what the write as a whole says of its writer. Saves go on meanwhile.
 */
#pragma once

#include "backend/backend.h"
#include "store/reconcile/owner_knowledge.h"
#include "store/store.h"

/* An image's entries by name. */
struct image_names {
    const struct image *image;
    struct map *maps; /* one for each collection */
};

/* Start from {0}, and set the first three. */
struct survey {
    struct store *store;
    const struct outside_change *change;
    bool is_rewrite; /* the change is our own */

    struct image_names theirs;
    struct image_names before; /* only if the change is overwritten; else the slots have these */
    struct slot_list touched;  /* those whose entry it changes, if only in its bytes */
    size_t base_count;         /* the rows of state/bases.h */
    bool changes_envelope;     /* in more than its layout */
    struct owner_write write;
};

/* Also arranges the index like the new image. Needs the commit lock, and no other. */
int survey_make(struct survey *survey, struct error *error);
void survey_release(struct survey *survey);

/* These two need only the commit lock. */

/* What the change has written under a slot's name, or null. */
struct entry *survey_theirs(const struct survey *survey, const struct slot *slot);
/* What that has replaced, or null. */
struct entry *survey_before(const struct survey *survey, const struct slot *slot);

/*
 * Inside a transaction: decides what the writer of one entry started from. `change` has its first
 * three members set, and may come to point to `recorded`.
 */
void survey_choose_base(const struct survey *survey, struct owner_change *change,
                        struct owner_base *recorded);
/* Under `-o nomerge`, only two versions that are both the owner's are merged. */
bool survey_may_merge(const struct survey *survey, const struct slot *slot);
/* Whether the change has an envelope of its own, to be committed again if it was overwritten. */
bool survey_brings_envelope(const struct survey *survey);
