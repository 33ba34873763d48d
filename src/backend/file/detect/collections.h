/* Turning a parsed file's arrays into the collections of its format. */
#pragma once

#include "backend/backend.h"

/*
 * The image must have its format, and a shape that the format allows. Other arrays go back into the
 * envelope, and collections that the file lacks are added empty.
 */
int collections_assign(struct image *image, const struct load_options *options,
                       struct error *error);
