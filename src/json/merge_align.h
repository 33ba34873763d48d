/* Lining up the members of three versions of one object or array, in n log n time. */
#pragma once

#include "base/text.h"

/* Three versions of one value. Any may be missing. */
struct json_sides {
    struct text base;
    struct text ours;
    struct text theirs;
};

/* One row: the three versions of one member or element. */
struct json_aligned {
    struct text key; /* a string token; missing in an array */
    struct json_sides values;
    bool is_guess; /* paired by position only, so they may be different elements */
};

/* Start from {0}. The rows point into the containers. */
struct json_alignment {
    struct json_aligned *rows;
    size_t count;
};

void json_alignment_release(struct json_alignment *alignment);

/*
 * Gives a row to every member or element of either side, in merged order. Where both sides inserted
 * at one position, ours come first. Members are matched by key. Elements are matched by id, else by
 * value, else by position; in a set, never by position. False without memory.
 */
bool json_align(struct json_alignment *alignment, struct json_sides containers, bool is_set);
