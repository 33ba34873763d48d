/* An entry in a list that a command prints. */
#pragma once

#include "cli/output.h"
#include "cli/report.h"
#include "ops/search/search.h"

/* Adds an object with the entry's id, collection, name, title and time to an array. */
cJSON *hit_report(struct report *report, cJSON *array, const struct hit *hit);
/* Adds COLLECTION/ID, as `entryfs show` takes it. */
void hit_add_reference(struct buffer *out, const struct hit *hit);
/* Adds the title as one printable line, short enough to stand beside that. */
void hit_add_title(struct buffer *out, const struct hit *hit);
