/* A digest of a JSON value that ignores the order of keys. */
#pragma once

#include "base/text.h"

/* Like json_digest, but the same for values that differ only in the order of objects' members. */
uint64_t json_digest_unordered(struct text value);
