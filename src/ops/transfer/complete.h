/* Checking an imported entry, and supplying what its new collection requires. */
#pragma once

#include "model/complete.h"
#include "ops/transfer/source.h"

/* One for each collection that takes entries. Set the first three; release `sessions` after. */
struct completer {
    const struct image *target;
    const struct collection *collection;
    int64_t now;

    struct session_counter sessions; /* filled when a number is first needed */
    size_t counted;                  /* the collection's entries that `sessions` takes account of */
};

enum {
    STAND_IN_SIZE = 19 /* 16 digits in quotes */
};

/* Some exports give every entry the id "". An import takes that for no id. */
bool complete_id_is_empty(struct text id);
/*
 * What identifies an entry whose id is missing or empty: its type's `other_id`, or else a hash of
 * its content, as a JSON string in `room`.
 */
struct text complete_stand_in_id(const struct entry_type *type, struct text entry,
                                 char room[STAND_IN_SIZE]);

/*
 * Adds the id, a JSON string, that an entry without one is to have: a lone entry's file name, or
 * else one made from its content, so that it is the same on every run. Adds nothing if the entry
 * has an id or needs none.
 */
void completer_add_id(struct buffer *out, const struct collection *collection,
                      const struct import_source *source, struct text entry);

/*
 * Validates the entry and adds its completed text to `completed`, which stays empty if the entry
 * can go in as it is. `id` is from completer_add_id, and `previous` is the entry that this one may
 * replace, or missing. Fails with ERROR_INVALID and the line and column in the source.
 */
int completer_run(struct completer *completer, const struct import_source *source,
                  struct text entry, struct text id, struct text previous, struct buffer *completed,
                  struct error *error);
