/* Finding the entry that a user names on the command line. */
#pragma once

#include "ops/search/search.h"

/*
 * Adds the entries that fit `wanted` best. A whole file name is best, then a whole id, then the
 * start of either. Each may have "COLLECTION/" in front, and a file name may also be a longer path
 * that ends in "COLLECTION/NAME.json". Fails only with -ENOMEM.
 */
int lookup_entries(const struct image *image, struct text wanted, struct hits *hits);
