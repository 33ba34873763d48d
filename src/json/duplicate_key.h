/* Finding a key that an object has twice. */
#pragma once

#include "base/text.h"

/*
 * Sets `*repeat` to the earliest key in a valid value that repeats another of its object, however
 * the two are spelt, or to TEXT_NONE. False without memory.
 */
bool json_find_duplicate_key(struct text value, struct text *duplicate);
