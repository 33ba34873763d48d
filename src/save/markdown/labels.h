/* An entry's labels are its title and the time at which it was made. They make its page's name. */
#pragma once

#include "format/entry_type.h"
#include "save/markdown/front_matter.h"

/* Start from {0}, which changes neither. */
struct labels {
    struct text title;
    bool has_time;
    int64_t time;
};

/* The labels in the front matter, which must outlive them. */
int labels_read(const struct front_matter *front, struct labels *labels, struct error *error);
/* Writes the time into an entry, as a string or in the unit of the number that is there. */
int labels_set_time(const struct labels *labels, const struct entry_type *type,
                    struct buffer *document, struct error *error);
