/* Where imported entries belong: in which collection, and in what kind of new store. */
#pragma once

#include "ops/transfer/source.h"

/* The format that a lone entry is at home in, or null if only a generic one would take it. */
const struct format *placement_format_of(struct text entry);

/*
 * Makes the empty store that suits the first file with entries: native for all that it can hold,
 * otherwise of the file's own format and layout. `forced` is the user's choice, or null.
 */
int placement_new_store(const struct intake *intake, const struct format *forced, bool wants_lines,
                        struct image **image, struct error *error);

/*
 * Finds the collection of `target` for the entries of `source`, a collection of `incoming`. Gives
 * null where each entry must choose for itself, and -EMEDIUMTYPE if the target cannot hold them.
 */
int placement_of_collection(const struct image *target, const struct incoming *incoming,
                            const struct collection *source, struct collection **home,
                            struct error *error);
/* The collection that the entry is valid in; of several or none, the one with most of its keys. */
struct collection *placement_of_entry(const struct image *target, struct text entry);
