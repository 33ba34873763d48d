/* A quick search for the few spellings in strings that json_quote might not use. */
#pragma once

#include "base/text.h"

/* The first \u, \/ or surrogate in UTF-8, or else the text's end. That backslash may be escaped. */
const char *json_find_unusual(struct text text);
/* Whether a value has none of those. An indexed text (json/marks/index.h) is searched only once. */
bool json_is_usual(struct text value);
