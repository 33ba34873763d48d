/* A store as a whole: its figures (struct store_summary), and its condition (struct status). */
#pragma once

#include "backend/file/writers.h"
#include "ops/maintain/stats.h"
#include "store/versions.h"

/* Start from {0}, and release it even after a failure. */
struct store_summary {
    struct image *image;
    uint64_t size; /* of the store, queued changes included */
    struct stats stats;
    size_t snapshot_count;
    uint64_t snapshot_bytes;
    size_t trash_count;
    uint64_t trash_bytes;
};

int summary_read(struct store *store, struct store_summary *summary, struct error *error);
void store_summary_release(struct store_summary *summary);

struct status {
    struct store_status store;
    struct image *image; /* for the caller to drop, even after a failure */
    size_t snapshot_count;
    uint64_t trash_count;
    struct writer_list writers; /* of the store file */
    bool suggests_rotation;     /* the file is past the size at which its owner slows down */
};

int status_read(struct store *store, struct status *status, struct error *error);
/* Visits the side files in the image's collections that are sync tools' conflict copies. */
int status_visit_conflict_copies(struct store *store, const struct image *image,
                                 void (*visit)(void *context, struct entry_key key), void *context,
                                 struct error *error);
/* Adds the path in the mount at which the losing version of a conflict is kept. */
void status_add_other_version(struct buffer *path, const struct version *conflict);
