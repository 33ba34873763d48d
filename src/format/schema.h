/* An entry type as others can read it: its example, and its rules as a JSON Schema. */
#pragma once

#include "format/format.h"

/* Both add indented JSON and a line break. */

void example_add(struct buffer *out, const struct entry_type *type);
/*
 * A schema of draft 7 for the text of a save, which may lack what entryfs fills in. It refuses
 * nothing that the rules allow, and its description says what else a save checks.
 */
void schema_add(struct buffer *out, const struct format *format, const struct entry_type *type,
                const char *collection);
