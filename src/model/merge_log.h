/* Merging an entry whose owner has appended to its log (see struct fields) with an edit of it. */
#pragma once

#include "json/merge.h"

/*
 * If one side only adds to the log at `path`, which may be null, adds the other side with those
 * items at its end, and returns true. That needs no alignment and cannot conflict, so an appended
 * item is never lost.
 */
bool merge_log(struct json_sides values, const char *path, struct buffer *out);
