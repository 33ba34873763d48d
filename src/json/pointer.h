/* JSON Pointers (RFC 6901), such as "/data/items". The empty one is the whole document. */
#pragma once

#include "base/buffer.h"

bool json_pointer_is_valid(struct text pointer);
/* Extends a pointer by a decoded key. */
void json_pointer_add(struct buffer *pointer, struct text key);
/* Moves the first step of a valid pointer to `key`, decoded. False if there is none. */
bool json_pointer_next(struct text *pointer, struct buffer *key);
/* How many containers stand around what it points to. */
unsigned json_pointer_depth(struct text pointer);
/* The value that it points to, or a missing one. */
struct text json_pointer_get(struct text root, struct text pointer);
/*
 * Puts `value` where the document has nothing or null, and makes the objects that lead there. False
 * if another value is in the way.
 */
bool json_pointer_supply(struct buffer *document, struct text pointer, struct text value);
