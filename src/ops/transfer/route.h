/* Routing: which collection an imported entry goes into, and which format a new store gets. */
#pragma once

#include "ops/transfer/source.h"

/* The format that a single entry belongs to, or null if only a generic one would take it. */
const struct format *route_format_of(struct text entry);
/* Whether an entry could have come from a collection of this `type` in a store of `format`. */
bool route_is_at_home(const struct format *format, const struct entry_type *type,
                      struct text entry);

/*
 * Makes an empty store for the first source that has entries: in the default format if that can
 * hold them, otherwise in the source's own format and layout. `forced` is the user's choice, or
 * null.
 */
int route_new_store(const struct import_sources *sources, const struct format *forced,
                    bool wants_lines, struct image **image, struct error *error);

/*
 * Finds the collection of `target` for `entries`, which is a collection of `source`. Gives null if
 * each entry must be routed by route_entry, and -EMEDIUMTYPE if the target cannot hold them.
 */
int route_collection(const struct image *target, const struct import_source *source,
                     const struct collection *entries, struct collection **destination,
                     struct error *error);
/*
 * The collection in which the entry is valid. If there are several, or none, the one whose rules
 * know the most of its keys.
 */
struct collection *route_entry(const struct image *target, struct text entry);
