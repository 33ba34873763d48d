/*
 * Pairing imported entries with the stored entries of one collection.
 *
 * Ids may repeat, and entries may have none, so one key can stand for a group of stored entries. In
 * a round, which covers one imported file, each stored entry is paired at most once: first with an
 * equal entry, and failing that in order. So entries that share an id stay separate, and importing
 * the same file again changes nothing.
 */
#pragma once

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
 * Takes the next unpaired entry with this key. Failing that, it looks for an entry that had this
 * name in an earlier export: one without an id that was edited since, or a checkpoint whose id the
 * export replaced.
 */
size_t matching_take_next(struct matching *matching, const struct match_key *key);
/* Records the entry that was just added to the collection, as already paired in this round. */
bool matching_add(struct matching *matching, const struct match_key *key);

/* The file name for the id that a session export would make up for the checkpoint `name`. */
struct name matching_exported_name(const char *name);
