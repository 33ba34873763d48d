/*
 * A catalog as JSON Lines: a header, then a line for each member. The index, which spares a later
 * mount the reading, is such a file, and so is the list of a snapshot.
 */
#pragma once

#include "backend/directory/catalog.h"

void catalog_file_add_header(struct buffer *out, const struct format *format);
/* `title` stands in for that of its summary. */
void catalog_file_add_member(struct buffer *out, const struct member *member, struct text title);

/* Takes the header off `text`. Null if there is none, or if its format is unknown. */
const struct format *catalog_file_take_header(struct text *text, bool *is_of_this_release);
/* Takes the next line's value off `text`. False at the end, and at a line that is damaged. */
bool catalog_file_take_line(struct text *text, struct text *value);
/* Adds the member that a line describes, as yet without a source. -EINVAL if it describes none. */
int catalog_file_read_member(struct catalog *catalog, struct text value, struct member **member);
