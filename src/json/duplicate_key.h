/* Finding a key that occurs twice in one object. */
#pragma once

#include "base/text.h"

/*
 * Sets `*duplicate` to the earliest key in a valid value that its object already has, however the
 * two are escaped, or to TEXT_NONE. False without memory.
 */
bool json_find_duplicate_key(struct text value, struct text *duplicate);
