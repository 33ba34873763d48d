/* Filling the gaps of a salvaged store from the queue, the ledger and the snapshots. */
#pragma once

#include "ops/recover/salvage.h"
#include "state/reader.h"
#include "store/snapshots.h"

enum origin {
    ORIGIN_FILE,
    ORIGIN_TAIL,
    ORIGIN_QUEUE,
    ORIGIN_STATE,
    ORIGIN_SNAPSHOT,
    /* The rest are not in the result. */
    ORIGIN_DELETED,
    ORIGIN_SUPERSEDED, /* a copy that the file has again, further up */
    ORIGIN_LOST,
};

struct provenance {
    char *path; /* "DIRECTORY/NAME" */
    enum origin origin;
    const struct snapshot *snapshot; /* for ORIGIN_SNAPSHOT */
    bool is_outdated;                /* a later version is known to have existed */
    bool is_conflict;                /* it changed in the file under a queued change, and stands */
};

/* What there is besides the damaged text. */
struct sources {
    struct state_reader *reader;
    const struct load_options *options;
    const struct snapshots *snapshots;
    const struct snapshot *newest; /* the newest good one of them, or null */
    const struct image *model;     /* its content, with names */
};

/* Start from {0}. */
struct refill {
    struct image *image;
    struct provenance *provenances; /* in the order of the store */
    size_t count;
    size_t capacity;
};

/* Leaves `*image` alone if the snapshot is damaged. Any other failure may pass, and is an error. */
int refill_load(const struct snapshot *snapshot, const struct load_options *options,
                struct image **image, struct error *error);
int refill_make(struct refill *refill, const struct salvage *salvage, const struct sources *sources,
                struct error *error);
void refill_release(struct refill *refill);
