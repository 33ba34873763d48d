/* The same JSON as other people and programs would have saved it. The texts are kept. */
#pragma once

#include "support/test.h"

struct variation {
    const char *name;
    const char *prefix, *newline, *suffix;
    const char *indent; /* null puts a value on one line */
    bool escapes;       /* writes every e, slash and non-ASCII character as an escape */
    bool reverses;      /* the order of keys */
};

extern const struct variation VARIATIONS[];
extern const size_t VARIATION_COUNT;

/* With `is_lines`, the text is JSON Lines, and the result has one value a line too. */
struct text variation_apply(const struct variation *variation, struct text text, bool is_lines);

/* A text that is nearly JSON, what a message must say about it, and where. */
struct near_miss {
    struct text text;
    const char *cause;
    const char *place; /* ":LINE:COLUMN: " */
};

enum {
    NEAR_MISS_COUNT = 7
};

/* `text` is valid, has LF for its line ends, and holds an object with a member. */
void near_misses_make(struct text text, struct near_miss misses[NEAR_MISS_COUNT]);
