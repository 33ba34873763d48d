/*
 * Converting between ids and file names.
 *
 * An entry's natural name follows from its content alone: its id, percent-encoded, or else its
 * type's label or a hash. If another entry has that name, it gets a variant, NATURAL~HASH.json.
 */
#pragma once

#include "format/entry_type.h"

#include <limits.h>

struct name {
    char string[NAME_MAX + 1];
};

/* Cuts a string that is too long. */
struct name name_copy(const char *string);

/* What identifies an entry: its collection's directory, and its file's name there. */
struct entry_key {
    const char *directory;
    const char *name;
};

/* How one collection's entries are identified. */
struct identity {
    const struct entry_type *type;
    const char *chosen_key; /* the user's id=KEY, or null */
    const char *usual_key;  /* where a new id goes; null if the collection has no ids */
    bool is_keyed;          /* the ids are not in the entries: see model/keyed.h */
    bool is_numbered;       /* see model/numbering.h */
};

/* A string or a number, or missing. `key` may be null; it is set only if there is an id. */
struct text identity_id(const struct identity *identity, struct text entry, const char **key);
struct name identity_name(const struct identity *identity, struct text entry);

/* Any bytes as a name that ends in `suffix`. Empty and over-long ones get a hash. */
struct name name_encode(struct text plain, const char *suffix);
struct name name_of_id(struct text id);
/* `attempt` counts from 1, and tells apart entries that have the same digest too. */
struct name name_variant(const char *natural, uint64_t digest, unsigned attempt);
/* Adds the id that a name stands for, as plain text. */
void name_decode(struct buffer *out, const char *name);
/* The usual spelling of a name. People type "100%.json" for "100%25.json". */
struct name name_respell(const char *name);
/* Whether `name` is an acceptable file name for an entry with this natural name. */
bool name_fits(const char *name, const char *natural);

/* Whether it has the form that name_encode gives to an over-long id. */
bool name_is_cut(const char *name);

/* Whether a regular file of this name, directly inside a collection, is an entry. */
bool name_is_entry(const char *name);
/* Without ".json". */
struct text name_stem(const char *name);
