/* Three-way merge of JSON values: "ours" and "theirs" are two edits of one "base". */
#pragma once

#include "json/layout.h"
#include "json/merge_align.h"

/* What to do with a member that both sides changed in different ways. */
enum json_merge_strategy {
    JSON_MERGE_JOIN, /* merge a container's children or a string's lines, else conflict */
    JSON_MERGE_SET,  /* likewise, but elements are only ever added or removed, not edited */
    JSON_MERGE_OURS,
    JSON_MERGE_THEIRS,
    JSON_MERGE_LATER,
    JSON_MERGE_EARLIER,
};

struct json_merge_rule {
    const char *path; /* keys joined by dots; arrays on the way do not count */
    enum json_merge_strategy strategy;
};

enum {
    JSON_MERGE_RULES_MAX = 24
};

struct json_merge_plan {
    struct json_merge_rule rules[JSON_MERGE_RULES_MAX];
    size_t rule_count;
    bool joins_nothing; /* do not merge: each outermost member that differs is a conflict */
    /* JSON_MERGE_OURS or _THEIRS to give that side what both changed, in place of markers. */
    enum json_merge_strategy winner;
    unsigned marker_size;
};

enum json_merge_marker {
    JSON_MARKER_BEGIN,
    JSON_MARKER_MIDDLE,
    JSON_MARKER_END,
};

/* Adds a conflict marker, with no line break before or after it. */
void json_merge_add_marker(struct buffer *out, enum json_merge_marker marker, unsigned size);

/*
 * Adds the merge of two objects or two arrays, and returns the number of conflicts. These get git's
 * conflict markers, placed so that any choice of sides leaves valid JSON. In a one-line layout they
 * are only counted.
 */
size_t json_merge(struct buffer *out, struct json_sides values, const struct json_merge_plan *plan,
                  const struct json_layout *layout);
/* Whether json_merge takes these. */
bool json_merge_can_join(struct json_sides values);
