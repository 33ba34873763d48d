/* Lining up the members of three versions of one object or array, in n log n time. */
#pragma once

#include "base/text.h"

/* Three versions of something. Any may be missing. */
struct json_sides {
    struct text base;
    struct text ours;
    struct text theirs;
};

struct json_aligned {
    struct text key; /* a string token; missing in an array */
    struct json_sides values;
    bool is_guess; /* these may be different elements that only stand in the same place */
};

/* Start from {0}. The rows point into the containers. */
struct json_alignment {
    struct json_aligned *rows;
    size_t count;
};

void json_alignment_release(struct json_alignment *alignment);

/*
 * Gives a row to every member of either side, in merged order: what both put in one place stands
 * ours first. Members are known by their key, and elements by their id, else by their value, else
 * by their place. In a set they are known by value alone. False without memory.
 */
bool json_align(struct json_alignment *alignment, struct json_sides containers, bool is_set);
