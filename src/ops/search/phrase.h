/* Finding a word or a phrase in stored JSON, whatever its case, normal form and escapes. */
#pragma once

#include "base/buffer.h"

struct phrase {
    struct buffer folded;        /* case folded and trimmed; empty if it was all space */
    struct prefilter *prefilter; /* null: a match is tried at every character */
    bool is_whole;               /* it matches only where no word goes on at either end */
};

/* False without memory. Release the phrase either way. */
bool phrase_init(struct phrase *phrase, struct text plain);
/*
 * Builds the prefilter, which takes about a millisecond and makes phrase_find fast on long texts.
 * False without memory.
 */
bool phrase_prepare(struct phrase *phrase);
void phrase_release(struct phrase *phrase);

/* Whether the whole of a plain text folds to the phrase. */
bool phrase_equals(const struct phrase *phrase, struct text plain);
/*
 * The stored bytes of the first match in the text fields of a JSON value (format/text_fields.h), or
 * TEXT_NONE.
 */
struct text phrase_find(const struct phrase *phrase, struct text value);
/*
 * If a match begins in the first cluster of `stored`, where it ends; otherwise null. `before` ends
 * with the stored character before that, and is empty at the start of a string.
 */
const char *phrase_match(const struct phrase *phrase, struct text before, struct text stored);
