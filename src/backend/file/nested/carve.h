/*
 * Cutting keyed and nested collections out of a document.
 *
 * Their *places* are remembered from one reading to the next, so that a collection stays what it
 * was however its entries change. They are written as a JSON array of [POINTER, DIRECTORY, EMPTY],
 * where EMPTY is {} or [].
 */
#pragma once

#include "backend/backend.h"

/*
 * Makes an image of the generic format from a valid document. Its collections are the one that the
 * options choose, or else those at the remembered places and any others that are found. The result
 * may have none. As after image_parse, they lack their layouts and the unseen parts of their
 * frames.
 */
int image_carve(struct text document, const struct load_options *options, struct image **image,
                struct error *error);
/* Adds the places of a carved image, and nothing for any other. */
void image_add_places(const struct image *image, struct buffer *out);
