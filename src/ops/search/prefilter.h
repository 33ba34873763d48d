/*
 * Skipping through stored JSON to where a phrase might begin, without decoding it.
 *
 * A sieve knows every character that folds to the start of its phrase, and how each can be stored:
 * as UTF-8 or as an escape. It passes many places that are no match, but never misses one.
 */
#pragma once

#include "base/text.h"

enum {
    SIEVE_RUN = 4,     /* leading ASCII bytes that are compared */
    SIEVE_PROBES = 4,  /* in each set; further spellings loosen one that is there */
    SIEVE_PLACES = 13, /* leading characters that are compared */
    SIEVE_REACH = 12,  /* the longest spelling, a pair of escapes */
};

/* Passes where (the byte at `offset` | `ignored`) equals `value`. */
struct sieve_test {
    uint8_t offset;
    uint8_t ignored;
    uint8_t value;
};

/* Pairs of tests. The set passes where both tests of any pair do. */
struct sieve_probes {
    struct sieve_test pairs[SIEVE_PROBES][2];
    size_t count;
};

/* What a character can be in a match. Bit N below these: it can stand at the phrase's place N. */
enum sieve_role {
    SIEVE_LONG = 1 << SIEVE_PLACES,          /* it folds to two or three characters */
    SIEVE_SPACE = 1 << (SIEVE_PLACES + 1),   /* it can lengthen a space */
    SIEVE_JOINING = 1 << (SIEVE_PLACES + 2), /* it can change the character before it */
};

struct sieve {
    /* For a match that starts in plain ASCII. An escape or other character ends it, and passes. */
    struct sieve_test run[SIEVE_RUN];
    struct sieve_probes literal; /* UTF-8, and escapes such as \" */
    struct sieve_probes escaped; /* tried only where \u stands */
    size_t place_count;
    uint16_t roles[1 << 16]; /* by the low bits of the code point */
};

/* False if `folded` (ops/search/casefold.h) starts with a character that cannot be sieved for. */
bool sieve_init(struct sieve *sieve, struct text folded);

/* Each returns the first place in [at, end) that passes, or `end`. */
const char *sieve_next(const struct sieve *sieve, const char *at, const char *end);
const char *sieve_next_portable(const struct sieve *sieve, const char *at, const char *end);
const char *sieve_next_scalar(const struct sieve *sieve, const char *at, const char *end);
