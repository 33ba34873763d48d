/* The texts of refused saves, and why each was refused. */
#pragma once

#include "model/name.h"
#include "state/state_db.h"

enum {
    REJECTED_KEPT = 100
};

struct rejection {
    int64_t id;
    const char *stem; /* STAMP-ID, unique, and short enough for a suffix */
    struct entry_key key;
    int64_t time;
    const char *reason; /* one printable line */
    size_t size;
    struct text text; /* only from rejected_select_texts */
};

/* Returns the new one's stem. Drops the oldest ones past the limits. */
struct name rejected_add(struct state_db *db, struct entry_key key, struct text text,
                         const struct error *reason);
/* Oldest first. */
struct rows rejected_select(struct state_db *db);
/* The one with this id, or all for 0. */
struct rows rejected_select_texts(struct state_db *db, int64_t id);
bool rejected_next(struct rows *rows, struct rejection *rejection);
/* For purging: sets the stem, the name, the text and, unless it is null, the reason. */
void rejected_update(struct state_db *db, const struct rejection *rejection);

/* Of the refused text's file in .rejected: ".md" for a page, else ".json". */
const char *rejection_suffix(const struct rejection *rejection);
