/* Filling the gaps of a salvaged store from the queue, the ledger and the snapshots. */
#pragma once

#include "ops/recover/salvage.h"
#include "state/reader.h"
#include "store/snapshots.h"

enum provenance_type {
    PROVENANCE_FILE,
    PROVENANCE_TAIL,
    PROVENANCE_QUEUE,
    PROVENANCE_STATE,
    PROVENANCE_SNAPSHOT,
    /* The rest are not in the result. */
    PROVENANCE_DELETED,
    PROVENANCE_SUPERSEDED, /* a copy that the file has again, further up */
    PROVENANCE_LOST,
};

struct provenance {
    char *path; /* "DIRECTORY/NAME" */
    enum provenance_type type;
    const struct snapshot *snapshot; /* for PROVENANCE_SNAPSHOT */
    bool is_outdated;                /* a later version is known to have existed */
    bool is_conflict;                /* it changed in the file under a queued change, and stands */
};

/* What there is besides the damaged text. */
struct fill_sources {
    struct state_reader *reader;
    const struct load_options *options;
    const struct snapshots *snapshots;
    const struct snapshot *newest; /* the newest good one of them, or null */
    const struct image *reference; /* its content, with names */
};

/* Start from {0}. */
struct filled_store {
    struct image *image;
    struct provenance *provenances; /* in the order of the store */
    size_t count;
    size_t capacity;
};

/* Leaves `*image` alone if the snapshot is damaged. Any other failure may pass, and is an error. */
int fill_snapshot_load(const struct snapshot *snapshot, const struct load_options *options,
                       struct image **image, struct error *error);
int fill_gaps(struct filled_store *filled, const struct salvage *salvage,
              const struct fill_sources *sources, struct error *error);
void filled_store_release(struct filled_store *filled);
