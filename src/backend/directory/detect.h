/* Recognising a directory as an owner's store. */
#pragma once

#include "format/format.h"

/*
 * The format of the directory at `path`, which is resolved. `forced` and `remembered` may be null.
 * Null if there is none: a generic format is never chosen unasked.
 */
const struct format *directory_detect(const char *path, const struct format *forced,
                                      const struct format *remembered);
/* Whether a command may take a directory, on which nothing is mounted, for a store. */
bool directory_is_store(const char *path, const struct format *forced);
