/* Telling values apart by what they say, whatever the order of their keys. */
#pragma once

#include "base/text.h"

/* Like json_digest, but the same for values that differ only in the order of objects' members. */
uint64_t json_digest_unordered(struct text value);
