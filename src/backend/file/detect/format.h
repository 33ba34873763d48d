/* Choosing a parsed file's format, from a sample of its entries. */
#pragma once

#include "backend/backend.h"

/* Detection sees at most so many elements of an array. */
#define SAMPLE_MAX 15

/* Whether no element that may follow can change the format. */
bool sample_is_complete(const struct collection *array);
/* Whether an array is empty, begins with an object, or is at least half objects, nulls aside. */
bool holds_entries(const struct collection *array);
/* Whether an earlier reading took the member with this key for a collection. */
bool member_is_known(const struct load_options *options, struct text key);
/* Sets the image's `format` and `defies_detection`. */
int format_pick(struct image *image, const struct load_options *options, struct error *error);
