/*
 * Readable, unique names for the links in a view: "2026-05-01 Varnish or oil.json".
 *
 * Entries that would share a name all get a hash of their collection and file name, as in
 * "…oil~1c9e52a0.json". So no name depends on their order, and removing one never hands its name to
 * another.
 */
#pragma once

#include "ops/search/search.h"

enum link_order {
    LINKS_BY_DATE,
    LINKS_BY_SEQUENCE, /* "0042 Found the cause.json"; by date for an entry that has no number */
};

struct link {
    char *name;
    struct hit hit;
    bool has_clash;
};

/* Start from {0}. The hits' image must outlive them. */
struct links {
    struct link *items; /* in the order of the hits */
    size_t count;
    struct map by_name;
};

/* Fails only with -ENOMEM, and then leaves the links empty. */
int links_name(struct links *links, const struct hits *hits, enum link_order order);
void links_release(struct links *links);
/*
 * Null if there is none. A name with a hash still finds its entry after the entries that it clashed
 * with have gone.
 */
const struct link *links_find(const struct links *links, const char *name);
/* False for a name that no link can have, such as that of an editor's temporary file. */
bool link_name_is_possible(const char *name);
