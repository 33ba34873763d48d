/*
 * Adding to a salvaged store the entries that it lacks, from the queue of uncommitted changes, the
 * versions kept in state.db, and the snapshots.
 */
#pragma once

#include "ops/recover/salvage.h"
#include "state/reader.h"
#include "store/snapshots.h"

/* Where an entry of the result came from, or why it is left out. */
enum provenance_type {
    PROVENANCE_FILE,
    PROVENANCE_TAIL,
    PROVENANCE_QUEUE,
    PROVENANCE_STATE,
    PROVENANCE_SNAPSHOT,
    /* The rest are not in the result. */
    PROVENANCE_DELETED,
    PROVENANCE_SUPERSEDED, /* the file has the same entry further up */
    PROVENANCE_LOST,
};

struct provenance {
    char *path; /* "DIRECTORY/NAME" */
    enum provenance_type type;
    const struct snapshot *snapshot; /* for PROVENANCE_SNAPSHOT */
    bool is_outdated;                /* a later version is known to have existed */
    /* The file's version changed under a queued change, and the file's was kept. */
    bool is_conflict;
};

/* What recovery can draw on besides the damaged text. */
struct fill_sources {
    struct state_reader *reader;
    const struct load_options *options;
    const struct snapshots *snapshots;
    const struct snapshot *newest; /* the newest usable one of them, or null */
    const struct image *reference; /* the content of `newest`, with its entries named */
};

/* Start from {0}. */
struct filled_store {
    struct image *image;
    struct provenance *provenances; /* in the order of the store */
    size_t count;
    size_t capacity;
};

/*
 * Loads a snapshot. If it is damaged, this succeeds and leaves `*image` alone. Any other failure
 * may be temporary, so it is an error: going on without the snapshot could lose entries.
 */
int fill_snapshot_load(const struct snapshot *snapshot, const struct load_options *options,
                       struct image **image, struct error *error);
/* Release `filled` whether or not this succeeds. */
int fill_gaps(struct filled_store *filled, const struct salvage *salvage,
              const struct fill_sources *sources, struct error *error);
void filled_store_release(struct filled_store *filled);
