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
/*
 * For each element of the array `base`, its index in `side` if it is there unchanged and was not
 * moved, and otherwise SIZE_MAX. For the caller to free; null without memory.
 */
size_t *json_align_kept(struct text base, struct text side);
/*
 * How many bytes two strings share at their starts and ends. 0 if that is less than half of the
 * shorter one, so that one is probably no edit of the other.
 */
size_t json_string_likeness(struct text a, struct text b);
