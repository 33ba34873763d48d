/* Plain copies of the store: ours in STORE.entryfs/backups, and the owner's beside the store. */
#pragma once

#include "store/store.h"

enum {
    SNAPSHOT_DAYS_KEPT = 10
};

enum snapshot_origin {
    SNAPSHOT_AUTOMATIC, /* named by its time, and pruned */
    SNAPSHOT_NAMED,
    SNAPSHOT_OWNERS,
};

struct snapshot {
    struct name name; /* as in .backups */
    char *path;
    enum snapshot_origin origin;
    int64_t time;
    unsigned ordinal;
    uint64_t size;
};

/* In the order of making. Start from {0}. */
struct snapshots {
    struct snapshot *items;
    size_t count;
    size_t capacity;
};

/* Whether `name` is a stamp and nothing else, but for an ordinal. */
bool snapshot_parse_stamp(struct text name, int64_t *time, unsigned *ordinal);

/* Needs only the paths and the format in `info`; a null format leaves the owner's out. */
int snapshots_list(const struct store_info *info, struct snapshots *snapshots, struct error *error);
void snapshots_release(struct snapshots *snapshots);
/* Takes "NAME", "NAME.json" or a path to either. A null name finds the newest. */
int snapshots_find(const struct snapshots *snapshots, const char *name,
                   const struct snapshot **snapshot, struct error *error);

/* Copies the store, queued changes included. A null name takes the time. `made` may be null. */
int snapshots_take(struct store *store, const char *name, struct name *made, struct error *error);
/* Removes all but the owner's. */
int snapshots_remove_all(struct store *store, size_t *removed, struct error *error);

/* What follows a snapshot's name in the name of its file. */
const char *snapshots_suffix(const struct store_info *info);
