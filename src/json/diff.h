/* How two versions of a JSON value differ, field by field. */
#pragma once

#include "base/text.h"

struct json_change {
    struct text path;   /* as jq spells it: .messages[2].text */
    struct text before; /* missing for a field that was added */
    struct text after;  /* missing for one that was removed */
};

typedef void json_change_visitor(void *context, const struct json_change *change);

/*
 * Visits nothing for equal values, and something for any others: an object whose keys only changed
 * their order counts as one field. False without memory.
 */
bool json_diff(struct text before, struct text after, json_change_visitor *visit, void *context);
