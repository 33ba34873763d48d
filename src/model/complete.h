/* Completion: filling in what an entry's type requires and its writer left out. */
#pragma once

#include "model/image.h"

/* The next free sequence number of each session in one collection. Start from {0}. */
struct session_counter {
    struct map by_session;
    bool failed; /* memory ran out, so the numbers cannot be trusted */
};

void session_counter_add(struct session_counter *counter, const struct fields *fields,
                         struct text entry);
/* The same for an entry that may be unloaded. */
void session_counter_add_entry(struct session_counter *counter, const struct fields *fields,
                               struct entry *entry);
/* Leaves it as {0}. */
void session_counter_release(struct session_counter *counter);

struct complete_args {
    const struct entry_type *type;
    const struct image *image; /* the store that the entry goes into */
    struct text previous;      /* the entry that it replaces, or missing */
    struct text original;      /* the entry that it was copied or renamed from, or missing */
    int64_t now;
    /* Returns a counter that has seen the whole collection. Called only if a number is needed. */
    const struct session_counter *(*count_sessions)(void *context);
    void *context;
};

/*
 * Adds the required fields that `document` lacks, except its id, and refreshes the fields that are
 * derived from others. Fails only without memory.
 */
int entry_complete(const struct complete_args *args, struct buffer *document, struct error *error);
