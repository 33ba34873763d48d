/* Finding the entry that a user means. */
#pragma once

#include "ops/search/search.h"

/*
 * Adds the entries that fit `wanted` best: by file name, else by id, else by the start of either.
 * Each may follow "COLLECTION/", and a file name any path that ends so. Fails only with -ENOMEM.
 */
int lookup_entries(const struct image *image, struct text wanted, struct hits *hits);
