/* Guessing which word a mistyped one stands for. */
#pragma once

#include "base/text.h"

/* Start from {.typed = ...}, and weigh each candidate. */
struct suggestion {
    struct text typed;
    const void *best; /* `meaning` of the closest candidate so far; null while none is close */
    size_t cost;
};

/* Case and leading dashes do not count. Of equally close candidates the first wins. `meaning` is
 * for the caller, and must not be null. */
void suggestion_weigh(struct suggestion *suggestion, const char *candidate, const void *meaning);
