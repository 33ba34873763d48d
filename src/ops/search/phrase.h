/* Finding a word or a phrase in stored JSON, whatever its case, normal form and escapes. */
#pragma once

#include "base/buffer.h"

struct phrase {
    struct buffer folded;        /* without space around it; empty if there was nothing else */
    struct prefilter *prefilter; /* null: every place is tried */
};

/* False without memory. Release the phrase either way. */
bool phrase_init(struct phrase *phrase, struct text plain);
/* Makes phrase_find fast on long texts, at the cost of a millisecond. False without memory. */
bool phrase_prepare(struct phrase *phrase);
void phrase_release(struct phrase *phrase);

/* Whether the whole of a plain text folds to the phrase. */
bool phrase_equals(const struct phrase *phrase, struct text plain);
/* The stored bytes of the first match in the prose of a value (format/text_fields.h), or
 * TEXT_NONE. */
struct text phrase_find(const struct phrase *phrase, struct text value);
/* Where a match ends that begins with the cluster at the front of `stored`, or null. */
const char *phrase_match(const struct phrase *phrase, struct text stored);
