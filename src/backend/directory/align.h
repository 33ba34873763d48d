/* Turning an entry's records into lines, with the bytes of the old lines wherever they agree. */
#pragma once

#include "format/directory/directory.h"

/* Fills in `revision->lines` from its `old_lines` and an array of records. */
int lines_align(struct revision *revision, struct text records, enum file_syntax syntax,
                struct error *error);
