/* A set of JSON values, compared as by json_equal. It keeps pointers to them. Start from {0}. */
#pragma once

#include "base/map.h"

struct value_set {
    struct map members; /* by digest */
    bool failed;        /* memory ran out, so a value is missing */
};

void value_set_release(struct value_set *set);
/* Whether the value was added, which it is not if it was there. */
bool value_set_add(struct value_set *set, struct text value);
bool value_set_has(const struct value_set *set, struct text value);
