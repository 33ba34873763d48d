/*
 * An entry that is named from its content, such as a relation, gets another name when it is edited.
 * The editor still has the old one. So that name goes on leading to the entry, though no listing
 * has it, until another entry takes it or the mount ends.
 */
#pragma once

#include "model/name.h"

struct store;

/* Start from {0}. */
struct former_names {
    struct former_name *newest;
};

struct former_name {
    struct former_name *older;
    struct name directory;
    struct name name;
    struct name present;
    bool was_natural; /* the entry's content once gave it `name`, which was no mere placeholder */
};

/* Without memory, or once many newer ones have come, the old name leads nowhere. */
void former_names_add(struct former_names *names, struct entry_key old, const char *present,
                      bool was_natural);
void former_names_remove(struct former_names *names, struct entry_key key);
/*
 * Null unless `key` is a former name of an entry that is live or in the trash. Valid until the next
 * addition or removal.
 */
const struct former_name *former_names_find(const struct former_names *names, struct store *store,
                                            struct entry_key key);
/* The key under which the store has the entry. Valid for as long as `key` and the above. */
struct entry_key former_names_follow(const struct former_names *names, struct store *store,
                                     struct entry_key key);
void former_names_release(struct former_names *names);
