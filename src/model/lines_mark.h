/*
 * A mark stands for all the lines that a JSON Lines store had at one moment. It tells later whether
 * a file still begins with those lines, so that any others were appended.
 */
#pragma once

#include "model/image.h"

/* {0} is the mark of no lines. State files hold these, so the hash cannot change. */
struct lines_mark {
    uint64_t count;
    uint64_t hash;
};

/* Adds the entries of `image`, until the mark has `limit`. */
void lines_mark_extend(struct lines_mark *mark, const struct image *image, uint64_t limit);
struct lines_mark lines_mark_of(const struct image *image);
