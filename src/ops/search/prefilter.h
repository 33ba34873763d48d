/*
 * Skipping through stored JSON to where a phrase might begin, without decoding it.
 *
 * A sieve knows every character that folds to the start of its phrase, and how each can be stored:
 * as UTF-8 or as an escape. It passes many places that are no match, but never misses one.
 */
#pragma once

#include "base/text.h"

enum {
    PREFILTER_ASCII = 4,   /* leading ASCII bytes that are compared */
    PREFILTER_PROBES = 4,  /* in each set; further spellings loosen one that is there */
    PREFILTER_LENGTH = 13, /* leading characters that are compared */
    SPELLING_MAX = 12,     /* the longest spelling, a pair of escapes */
};

/* Passes where (the byte at `offset` | `ignored`) equals `value`. */
struct byte_test {
    uint8_t offset;
    uint8_t ignored;
    uint8_t value;
};

/* Pairs of tests. The set passes where both tests of any pair do. */
struct probes {
    struct byte_test pairs[PREFILTER_PROBES][2];
    size_t count;
};

/* What a character can be in a match. Bit N below these: it can stand at the phrase's place N. */
enum prefilter_role {
    ROLE_LONG = 1 << PREFILTER_LENGTH,          /* it folds to two or three characters */
    ROLE_SPACE = 1 << (PREFILTER_LENGTH + 1),   /* it can lengthen a space */
    ROLE_JOINING = 1 << (PREFILTER_LENGTH + 2), /* it can change the character before it */
};

struct prefilter {
    /* For a match that starts in plain ASCII. An escape or other character ends it, and passes. */
    struct byte_test ascii[PREFILTER_ASCII];
    struct probes literal; /* UTF-8, and escapes such as \" */
    struct probes escaped; /* tried only where \u stands */
    size_t length;
    uint16_t roles[1 << 16]; /* by the low bits of the code point */
};

/* False if `folded` (ops/search/casefold.h) starts with a character that cannot be sieved for. */
bool prefilter_init(struct prefilter *prefilter, struct text folded);

/* Each returns the first place in [at, end) that passes, or `end`. */
const char *prefilter_next(const struct prefilter *prefilter, const char *at, const char *end);
const char *prefilter_next_portable(const struct prefilter *prefilter, const char *at,
                                    const char *end);
const char *prefilter_next_scalar(const struct prefilter *prefilter, const char *at,
                                  const char *end);
