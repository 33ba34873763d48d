/* Merging three versions of a JSON value, token for token. */
#pragma once

#include "json/layout.h"
#include "json/merge_align.h"

/* What to do with a member that both sides changed. */
enum merge_remedy {
    MERGE_JOIN, /* look inside it, or else mark a conflict */
    MERGE_SET,  /* likewise, but its elements are added and removed, and never edited */
    MERGE_OURS,
    MERGE_THEIRS,
    MERGE_LATER,
    MERGE_EARLIER,
};

struct merge_rule {
    const char *path; /* keys joined by dots; arrays on the way do not count */
    enum merge_remedy remedy;
};

enum {
    MERGE_RULES_MAX = 24
};

struct merge_plan {
    struct merge_rule rules[MERGE_RULES_MAX];
    size_t rule_count;
    bool joins_nothing; /* every outermost member in which the sides differ is a conflict */
    unsigned marker_size;
};

enum merge_marker {
    CONFLICT_BEGIN,
    CONFLICT_MIDDLE,
    CONFLICT_END,
};

/* Adds a conflict marker, with no line break before or after it. */
void merge_add_marker(struct buffer *out, enum merge_marker marker, unsigned size);

/*
 * Adds the merge of two objects or two arrays, and returns the number of conflicts. They are marked
 * so that any choice of sides leaves valid JSON. In a one-line layout they are only counted.
 */
size_t merge_values(struct buffer *out, struct sides values, const struct merge_plan *plan,
                    const struct json_layout *layout);
/* Whether merge_values takes these. */
bool merge_can_join(struct sides values);
