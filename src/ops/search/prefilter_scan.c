/*
 * Running a prefilter, a block of bytes at a time: the inner loop of a search.
 * prefilter_next_scalar states the rule plainly, and prefilter_next computes the same with SIMD.
 */
#include "base/simd_wide.h"
#include "ops/search/prefilter.h"
#include "json/string.h"

/* Takes a character and returns its low 16 bits. For broken UTF-8 any value will do. */
ALWAYS_INLINE uint16_t take_character(struct text *rest)
{
    const uint8_t *const bytes = (const uint8_t *)rest->data;
    if (bytes[0] < 0x80 && bytes[0] != '\\') {
        *rest = (struct text){rest->data + 1, rest->size - 1};
        return bytes[0];
    }
    if ((bytes[0] & 0xe0) == 0xc0 && rest->size >= 2) {
        *rest = (struct text){rest->data + 2, rest->size - 2};
        return (uint16_t)((bytes[0] & 0x1f) << 6 | (bytes[1] & 0x3f));
    }
    return (uint16_t)json_string_next(rest);
}

/* The second stage: whether the characters at `at` can be the first ones of the phrase. */
static bool roles_pass(const struct prefilter *prefilter, const char *at, const char *end)
{
    /* Bit N: the characters so far can be the phrase's first N. */
    unsigned reached = 1;
    for (struct text rest = text_between(at, end); reached && rest.size > 0;) {
        const unsigned roles = prefilter->roles[take_character(&rest)];
        if ((roles & ROLE_JOINING) && reached > 1)
            return true;
        const unsigned taken = (reached & roles) << 1;
        reached = taken | (roles & ROLE_LONG ? taken << 1 | taken << 2 : 0) |
                  (roles & ROLE_SPACE ? reached & roles << 1 : 0);
        if (reached >> prefilter->length)
            return true;
    }
    return false;
}

static bool test_passes(struct byte_test test, struct text text)
{
    const uint8_t byte = test.offset < text.size ? (uint8_t)text.data[test.offset] : 0;
    return (byte | test.ignored) == test.value;
}

static bool probes_pass(const struct probes *probes, struct text text)
{
    for (size_t i = 0; i < probes->count; i++)
        if (test_passes(probes->pairs[i][0], text) && test_passes(probes->pairs[i][1], text))
            return true;
    return false;
}

static bool ascii_passes(const struct prefilter *prefilter, struct text text)
{
    for (size_t i = 0; i < PREFILTER_ASCII; i++) {
        if (i > 0 && i < text.size && ((uint8_t)text.data[i] >= 0x80 || text.data[i] == '\\'))
            return true;
        if (!test_passes(prefilter->ascii[i], text))
            return false;
    }
    return true;
}

const char *prefilter_next_scalar(const struct prefilter *prefilter, const char *at,
                                  const char *end)
{
    for (; at < end; at++) {
        const struct text text = text_between(at, end);
        const bool is_escape = text.size > 1 && at[0] == '\\' && at[1] == 'u';
        if ((ascii_passes(prefilter, text) || probes_pass(&prefilter->literal, text) ||
             (is_escape && probes_pass(&prefilter->escaped, text))) &&
            roles_pass(prefilter, at, end))
            break;
    }
    return at;
}

/* A byte_test, repeated in every byte of a vector. */
struct vector_test {
    simd_bytes ignored;
    simd_bytes value;
    size_t offset;
};

ALWAYS_INLINE struct vector_test test_spread(struct byte_test test)
{
    return (struct vector_test){(simd_bytes){0} + test.ignored, (simd_bytes){0} + test.value,
                                test.offset};
}

ALWAYS_INLINE void probes_spread(const struct probes *probes, struct vector_test *spread)
{
    for (size_t i = 0; i < 2 * probes->count; i++)
        spread[i] = test_spread(probes->pairs[i / 2][i % 2]);
}

ALWAYS_INLINE simd_bytes simd_test(const struct vector_test *test, simd_bytes bytes)
{
    return (simd_bytes)((bytes | test->ignored) == test->value);
}

ALWAYS_INLINE void block_probe(const struct vector_test *tests, size_t count, const char *at,
                               simd_bytes passed[BLOCK_VECTORS])
{
    for (const struct vector_test *pair = tests; pair < tests + 2 * count; pair += 2) {
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK_VECTORS; i++) {
            const char *const from = at + i * sizeof(simd_bytes);
            passed[i] |= simd_test(&pair[0], simd_load(from + pair[0].offset)) &
                         simd_test(&pair[1], simd_load(from + pair[1].offset));
        }
    }
}

/*
 * One of the `ascii` tests; they are applied last first, and `later` is the result of those after
 * it. A backslash passes, and so does a non-ASCII byte, since its own top bit is set.
 */
ALWAYS_INLINE simd_bytes simd_step(const struct vector_test *test, const char *at, simd_bytes later)
{
    const simd_bytes bytes = simd_load(at);
    return bytes | (simd_bytes)(bytes == '\\') | (simd_test(test, bytes) & later);
}

ALWAYS_INLINE uint64_t block_mask(const simd_bytes passed[BLOCK_VECTORS])
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_VECTORS; i++)
        bits |= (uint64_t)simd_bits(passed[i]) << (i * sizeof(simd_bytes));
    return bits;
}

const char *prefilter_next_narrow(const struct prefilter *prefilter, const char *at,
                                  const char *end)
{
    const struct vector_test ascii[PREFILTER_ASCII] = {
        test_spread(prefilter->ascii[0]), test_spread(prefilter->ascii[1]),
        test_spread(prefilter->ascii[2]), test_spread(prefilter->ascii[3])};
    struct vector_test literal[2 * PREFILTER_PROBES], escaped[2 * PREFILTER_PROBES];
    probes_spread(&prefilter->literal, literal);
    probes_spread(&prefilter->escaped, escaped);
    for (; end - at >= BLOCK_SIZE + SPELLING_MAX; at += BLOCK_SIZE) {
        simd_bytes passed[BLOCK_VECTORS], escapes[BLOCK_VECTORS], any_escape = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK_VECTORS; i++) {
            const char *const from = at + i * sizeof(simd_bytes);
            const simd_bytes bytes = simd_load(from);
            simd_bytes later = simd_step(&ascii[3], from + 3, ~(simd_bytes){0});
            later = simd_step(&ascii[2], from + 2, later);
            passed[i] = simd_step(&ascii[1], from + 1, later) & simd_test(&ascii[0], bytes);
            escapes[i] = (simd_bytes)(bytes == '\\') & (simd_bytes)(simd_load(from + 1) == 'u');
            any_escape |= escapes[i];
        }
        block_probe(literal, prefilter->literal.count, at, passed);
        uint64_t bits = block_mask(passed);
        if (simd_bits(any_escape)) {
            simd_bytes digits[BLOCK_VECTORS] = {0};
            block_probe(escaped, prefilter->escaped.count, at, digits);
            bits |= block_mask(digits) & block_mask(escapes);
        }
        for (; bits; bits &= bits - 1)
            if (roles_pass(prefilter, at + __builtin_ctzll(bits), end))
                return at + __builtin_ctzll(bits);
    }
    return prefilter_next_scalar(prefilter, at, end);
}

#ifdef SIMD_WIDE

/* The same once more, with the vectors of AVX2. */

struct wide_test {
    wide_bytes ignored;
    wide_bytes value;
    size_t offset;
};

SIMD_WIDE static inline struct wide_test test_widen(struct byte_test test)
{
    return (struct wide_test){(wide_bytes){0} + test.ignored, (wide_bytes){0} + test.value,
                              test.offset};
}

SIMD_WIDE static inline wide_bytes wide_passes(const struct wide_test *test, wide_bytes bytes)
{
    return (wide_bytes)((bytes | test->ignored) == test->value);
}

SIMD_WIDE static inline wide_bytes wide_probe(const struct wide_test *tests, size_t count,
                                              const char *at)
{
    wide_bytes passed = {0};
    for (const struct wide_test *pair = tests; pair < tests + 2 * count; pair += 2)
        passed |= wide_passes(&pair[0], wide_load(at + pair[0].offset)) &
                  wide_passes(&pair[1], wide_load(at + pair[1].offset));
    return passed;
}

SIMD_WIDE static inline wide_bytes wide_ascii(const struct wide_test *tests, const char *at)
{
    wide_bytes later = ~(wide_bytes){0};
#pragma GCC unroll 3
    for (size_t i = PREFILTER_ASCII - 1; i > 0; i--) {
        const wide_bytes bytes = wide_load(at + i);
        later = bytes | (wide_bytes)(bytes == '\\') | (wide_passes(&tests[i], bytes) & later);
    }
    return later & wide_passes(tests, wide_load(at));
}

SIMD_WIDE static const char *prefilter_next_wide(const struct prefilter *prefilter, const char *at,
                                                 const char *end)
{
    struct wide_test ascii[PREFILTER_ASCII];
    struct wide_test literal[2 * PREFILTER_PROBES], escaped[2 * PREFILTER_PROBES];
    const size_t literals = prefilter->literal.count, escapes = prefilter->escaped.count;
    for (size_t i = 0; i < PREFILTER_ASCII; i++)
        ascii[i] = test_widen(prefilter->ascii[i]);
    for (size_t i = 0; i < 2 * literals; i++)
        literal[i] = test_widen(prefilter->literal.pairs[i / 2][i % 2]);
    for (size_t i = 0; i < 2 * escapes; i++)
        escaped[i] = test_widen(prefilter->escaped.pairs[i / 2][i % 2]);
    for (; end - at >= BLOCK_SIZE + SPELLING_MAX; at += BLOCK_SIZE) {
        uint64_t bits = 0, units = 0;
#pragma GCC unroll 2
        for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(wide_bytes)) {
            bits |= wide_bits(wide_ascii(ascii, at + i) | wide_probe(literal, literals, at + i))
                    << i;
            units |= wide_bits(
                         (wide_bytes)((wide_load(at + i) == '\\') & (wide_load(at + i + 1) == 'u')))
                     << i;
        }
        for (size_t i = 0; units && i < BLOCK_SIZE; i += sizeof(wide_bytes))
            bits |= units & wide_bits(wide_probe(escaped, escapes, at + i)) << i;
        for (; bits; bits &= bits - 1)
            if (roles_pass(prefilter, at + __builtin_ctzll(bits), end))
                return at + __builtin_ctzll(bits);
    }
    return prefilter_next_scalar(prefilter, at, end);
}

#endif

const char *prefilter_next(const struct prefilter *prefilter, const char *at, const char *end)
{
#ifdef SIMD_WIDE
    if (simd_is_wide())
        return prefilter_next_wide(prefilter, at, end);
#endif
    return prefilter_next_narrow(prefilter, at, end);
}
