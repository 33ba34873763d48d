/* Text that was refused, and why. */
#pragma once

#include "store/store.h"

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
};

/* Runs under the store's lock, and must not call into it. */
typedef void rejection_visitor(void *context, const struct rejection *rejection);

/* Logs the reason's place too, and any failure to keep the text. */
void store_reject(struct store *store, struct entry_key key, struct text text,
                  const struct error *reason);
/* Oldest first. */
int store_visit_rejected(struct store *store, rejection_visitor *visit, void *context,
                         struct error *error);
int store_read_rejected(struct store *store, int64_t id, struct buffer *out, struct error *error);
