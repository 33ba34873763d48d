/*
 * Pairing imported entries with those of one collection.
 *
 * Ids may repeat, and entries may have none, so a key leads to a group of entries. Within one
 * round, which is one file, each of them is paired at most once: first those that are equal, and
 * then the rest in order. So twins stay twins, and a second run pairs everything.
 */
#pragma once

#include "base/map.h"
#include "model/image.h"

#define MATCH_NONE SIZE_MAX

/* An entry's natural name, and for one without an id a digest of what identifies it. */
struct match_key {
    struct name name;
    uint64_t content;
};

/* Start from {0}, and call matching_init. */
struct matching {
    const struct collection *collection;
    struct map groups;
    struct map aliases;
    struct map equals;
    struct candidate **candidates; /* by index in the collection */
    size_t count;
    size_t capacity;
    size_t round;
};

/* The functions that return bool give false without memory. */
bool matching_init(struct matching *matching, const struct collection *collection);
void matching_release(struct matching *matching);
void matching_begin_round(struct matching *matching);

/* `id` stands in for the entry's own unless it is empty. */
struct match_key matching_key(const struct collection *collection, struct text entry,
                              struct text id);
/* These give an index in the collection, or MATCH_NONE. */
bool matching_take_equal(struct matching *matching, const struct match_key *key,
                         struct entry *entry, size_t *index);
/*
 * Also finds an entry under the name that it had elsewhere: the hash of one without an id that was
 * edited since, and the id that a checkpoint was exported with.
 */
size_t matching_take_next(struct matching *matching, const struct match_key *key);
/* Takes in the entry that was just added to the collection, as paired in this round. */
bool matching_add(struct matching *matching, const struct match_key *key);

/* The file name for the id that a session export would make up for the checkpoint `name`. */
struct name matching_exported_name(const char *name);
