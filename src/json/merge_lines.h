/* Three-way merge of the lines inside one JSON string. */
#pragma once

#include "base/buffer.h"
#include "json/merge_align.h"

enum {
    /* A string with more lines than this is merged as one token. */
    JSON_MERGE_LINES_MAX = 1000 * 1000
};

/* Whether all three are strings within that limit, and at least one has a line break. */
bool json_lines_can_merge(struct json_sides strings);
/*
 * Adds the merged string, in n log n time. Changes to different lines join, even if the lines are
 * neighbours. Where both sides inserted lines at one place, ours come first. Lines that both
 * changed in different ways come from one side, and the result is then false.
 */
bool json_lines_merge(struct buffer *out, struct json_sides strings, bool theirs_wins);
