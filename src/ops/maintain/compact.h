/* Removing old checkpoints, session by session. */
#pragma once

#include "model/image.h"

/* A checkpoint stays if either rule keeps it, or if its sequence number cannot be read. */
struct compact_rules {
    uint64_t recent; /* how many of the highest numbers stay; on a tie, the later in the file */
    const char *const *tags;
    size_t tag_count;
    const char *session; /* null for every session */
};

struct compact_tally {
    size_t removed;
    size_t kept;             /* in the sessions that were looked at */
    const char *unknown_tag; /* the first tag of the rules that no checkpoint has, or null */
};

struct compact_listener {
    /* For each checkpoint that goes, in the store's order. */
    void (*removed)(void *context, const struct collection *checkpoints, const struct entry *entry);
    /* For each session that stays whole, since its state lives in checkpoints that would go. */
    void (*refused)(void *context, struct text session);
    void *context;
};

/* Leaves `*next` alone if every checkpoint stays. `listener` may be null. */
int compact_image(const struct image *present, const struct compact_rules *rules,
                  const struct compact_listener *listener, struct image **next,
                  struct compact_tally *tally, struct error *error);
