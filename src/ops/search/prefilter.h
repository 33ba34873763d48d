/*
 * Skipping through stored JSON to where a phrase might begin, without decoding it.
 *
 * A prefilter knows every character that case folds to the start of its phrase, and how each can be
 * stored: as UTF-8 or as an escape. It tests a position in two stages. The first compares a few
 * bytes, at many positions at once. The second looks up the next few characters in a table. A
 * position that passes both may still be no match, but no match is ever skipped.
 */
#pragma once

#include "base/text.h"

enum {
    PREFILTER_ASCII = 4,   /* leading ASCII bytes that are compared */
    PREFILTER_PROBES = 4,  /* pairs of tests in a set; more are merged into looser ones */
    PREFILTER_LENGTH = 13, /* leading characters that are compared */
    SPELLING_MAX = 12,     /* bytes of the longest stored character, \uXXXX\uXXXX */
};

/* Passes where (the byte at `offset` | `ignored`) equals `value`. */
struct byte_test {
    uint8_t offset;
    uint8_t ignored;
    uint8_t value;
};

/*
 * Recognises the ways to store the phrase's first character, each by two of its bytes. A position
 * passes if both tests of any pair do.
 */
struct probes {
    struct byte_test pairs[PREFILTER_PROBES][2];
    size_t count;
};

/*
 * The bits of `roles`: what part a character can play in a match. Each lower bit, N, means that it
 * can be the phrase's character N.
 */
enum prefilter_role {
    ROLE_LONG = 1 << PREFILTER_LENGTH,          /* it folds to two or three characters */
    ROLE_SPACE = 1 << (PREFILTER_LENGTH + 1),   /* it can continue a run of white space */
    ROLE_JOINING = 1 << (PREFILTER_LENGTH + 2), /* it can change the character before it */
};

struct prefilter {
    /*
     * For a match that starts in plain ASCII, a test for each of its first bytes. If an escape or a
     * non-ASCII byte comes after the first, these cannot tell, so the position passes.
     */
    struct byte_test ascii[PREFILTER_ASCII];
    struct probes literal; /* UTF-8, and escapes such as \" */
    struct probes escaped; /* tried only where \u stands */
    size_t length;
    uint16_t roles[1 << 16]; /* by the low bits of the code point */
};

/* `folded` is the case-folded phrase. False if its first character allows no prefilter. */
bool prefilter_init(struct prefilter *prefilter, struct text folded);

/*
 * All return the first position in [at, end) that passes, or `end`. The first uses AVX2 if it can,
 * and else the second. Both leave the last few bytes to the third.
 */
const char *prefilter_next(const struct prefilter *prefilter, const char *at, const char *end);
const char *prefilter_next_narrow(const struct prefilter *prefilter, const char *at,
                                  const char *end);
const char *prefilter_next_scalar(const struct prefilter *prefilter, const char *at,
                                  const char *end);
