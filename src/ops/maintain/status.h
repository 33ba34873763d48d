/* The condition of a store: what is queued, what is kept beside it, and what needs attention. */
#pragma once

#include "store/store.h"

struct status {
    struct store_status store;
    struct image *image; /* for the caller to drop, even after a failure */
    size_t snapshot_count;
    uint64_t trash_count;
    bool suggests_rotation; /* the file is past the size at which its owner slows down */
};

int status_read(struct store *store, struct status *status, struct error *error);

enum status_topic {
    STATUS_UNMERGED, /* a file with conflict markers, which the store has not taken */
    STATUS_CONFLICT, /* an entry that was changed on both sides */
    STATUS_REJECTED, /* a save that was refused */
    STATUS_TOPIC_COUNT,
};

struct status_item {
    enum status_topic topic;
    struct entry_key key;
    int64_t time;       /* not for STATUS_UNMERGED, nor is the path */
    const char *path;   /* in the mount: of the other version, or of the refused text */
    const char *reason; /* only for STATUS_REJECTED */
};

/* `found` runs under the store's locks, so it must neither wait nor call into the store. */
struct status_listener {
    void (*found)(void *context, const struct status_item *item);
    void *context;
};

int status_visit(struct store *store, struct status_listener *listener, struct error *error);
