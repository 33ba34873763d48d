/*
 * Reading MessagePack a token at a time. msgpack-c reads the scalars. Arrays and maps are walked
 * here, because the library neither says where their members lie nor nests deeper than 32.
 */
#pragma once

#include "base/text.h"

#include <msgpack.h>

/*
 * Takes a scalar, or the header of an array or a map, off the front of `rest`. Strings point into
 * `rest`, and of a container only the size is set. False if the bytes are malformed.
 */
bool packed_token(struct text *rest, msgpack_object *token);
/* How many values follow a token as its members; a map has two for each key. */
uint64_t packed_member_count(const msgpack_object *token);
/* Takes one whole value off the front. Missing if it is malformed. */
struct text packed_value(struct text *rest);
/* The tag that a map's key would be mistaken for, or null. */
const char *packed_tag_named(struct text key);
