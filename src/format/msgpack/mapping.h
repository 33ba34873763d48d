/*
 * MessagePack as JSON, and back. The JSON alone is enough to make the same values again. What JSON
 * lacks is an object with a tag:
 *
 *     {"$bin": BASE64}               bytes
 *     {"$str": BASE64}               a string that is not UTF-8
 *     {"$float": "NaN"}              also "Infinity" and "-Infinity"
 *     {"$map": [[KEY, VALUE], ...]}  a map with a key that is no string, or is one of these tags
 *     {"$ext": CODE, "value": VALUE} an extension whose bytes are MessagePack themselves
 *     {"$ext": CODE, "bytes": BASE64} any other
 *
 * A float always has a point or an exponent.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    /* A level takes up to three in JSON, which has a limit of its own. */
    PACKED_DEPTH_MAX = 160
};

/* False, with `out` as it was, unless `packed` is just one value that nests no deeper than that. */
bool packed_to_json(struct buffer *out, struct text packed);
/*
 * Adds the MessagePack for a JSON value. Wherever it agrees with `old`, which may be missing, the
 * bytes of `old` are kept. Fails with ERROR_INVALID for what MessagePack cannot hold.
 */
int packed_from_json(struct buffer *out, struct text value, struct text old, struct error *error);
