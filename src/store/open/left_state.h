/* Finding the state that a store left behind when it was moved or renamed without it. */
#pragma once

#include "model/image.h"

/*
 * Looks in the store's directory, and the one above, for a state that has no store and knows one of
 * the entries of `image`. Returns its path to free, or null. `store_path` is resolved.
 */
char *left_state_find(const char *store_path, const struct image *image);
