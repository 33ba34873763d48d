/*
 * Equal entries without ids, such as repeated lines, differ only in where they stand. When the
 * owner adds or removes one, their neighbours tell which it was.
 */
#pragma once

#include "model/image.h"

/*
 * Before image_name: gives each such entry of `image` the name of the one that stood in its place
 * in `earlier`. Both must be loaded. False without memory.
 */
bool image_match_twins(struct image *image, const struct image *earlier);
