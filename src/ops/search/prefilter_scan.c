/*
 * Running a prefilter, a block of bytes at a time: the inner loop of a search.
 * prefilter_next_scalar states the rule plainly, and prefilter_next computes the same with SIMD.
 */
#include "base/simd.h"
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
struct wide_test {
    simd_bytes ignored;
    simd_bytes value;
    size_t offset;
};

ALWAYS_INLINE struct wide_test test_widen(struct byte_test test)
{
    return (struct wide_test){(simd_bytes){0} + test.ignored, (simd_bytes){0} + test.value,
                              test.offset};
}

ALWAYS_INLINE void probes_widen(const struct probes *probes, struct wide_test *wide)
{
    for (size_t i = 0; i < 2 * probes->count; i++)
        wide[i] = test_widen(probes->pairs[i / 2][i % 2]);
}

ALWAYS_INLINE simd_bytes simd_test(const struct wide_test *test, simd_bytes bytes)
{
    return (simd_bytes)((bytes | test->ignored) == test->value);
}

ALWAYS_INLINE void block_probe(const struct wide_test *tests, size_t count, const char *at,
                               simd_bytes passed[BLOCK_VECTORS])
{
    for (const struct wide_test *pair = tests; pair < tests + 2 * count; pair += 2) {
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
ALWAYS_INLINE simd_bytes simd_step(const struct wide_test *test, const char *at, simd_bytes later)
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

const char *prefilter_next(const struct prefilter *prefilter, const char *at, const char *end)
{
    const struct wide_test ascii[PREFILTER_ASCII] = {
        test_widen(prefilter->ascii[0]), test_widen(prefilter->ascii[1]),
        test_widen(prefilter->ascii[2]), test_widen(prefilter->ascii[3])};
    struct wide_test literal[2 * PREFILTER_PROBES], escaped[2 * PREFILTER_PROBES];
    probes_widen(&prefilter->literal, literal);
    probes_widen(&prefilter->escaped, escaped);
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
