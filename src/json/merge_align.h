/* Lining up the members of three versions of one object or array, in n log n time. */
#pragma once

#include "base/text.h"

/* Three versions of something. Any may be missing. */
struct sides {
    struct text base;
    struct text ours;
    struct text theirs;
};

struct aligned {
    struct text key; /* a string token; missing in an array */
    struct sides values;
    bool is_guess; /* these may be different elements that only stand in the same place */
};

/* Start from {0}. The rows point into the containers. */
struct alignment {
    struct aligned *rows;
    size_t count;
};

void alignment_release(struct alignment *alignment);

/*
 * Gives a row to every member of either side, in merged order: what both put in one place stands
 * ours first. Members are known by their key, and elements by their id, else by their value, else
 * by their place. In a set they are known by value alone. False without memory.
 */
bool alignment_make(struct alignment *alignment, struct sides containers, bool is_set);
