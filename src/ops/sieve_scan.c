/* Running a sieve, sixteen bytes at a time: the inner loop of a search. */
#include "ops/sieve.h"
#include "json/string.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The compiler maps these to SSE2, to NEON, or to plain words. A lane's top bit is its verdict. */
typedef uint8_t lanes __attribute__((vector_size(16)));

/* Looks at whole characters, where the tests have looked only at some of their bytes. */
static bool roles_pass(const struct sieve *sieve, const char *at, const char *end)
{
    struct text rest = text_between(at, end);
    const uint8_t roles = sieve->roles[(uint16_t)json_string_next(&rest)];
    return (roles & SIEVE_ALONE) ||
           ((roles & SIEVE_FIRST) && rest.size > 0 &&
            (sieve->roles[(uint16_t)json_string_next(&rest)] & SIEVE_SECOND));
}

static bool test_passes(struct sieve_test test, struct text text)
{
    const uint8_t byte = test.offset < text.size ? (uint8_t)text.data[test.offset] : 0;
    return (byte | test.ignored) == test.value;
}

static bool probes_pass(const struct sieve_probes *probes, struct text text)
{
    for (size_t i = 0; i < probes->count; i++)
        if (test_passes(probes->pairs[i][0], text) && test_passes(probes->pairs[i][1], text))
            return true;
    return false;
}

static bool run_passes(const struct sieve *sieve, struct text text)
{
    for (size_t i = 0; i < SIEVE_RUN; i++) {
        if (i > 0 && i < text.size && ((uint8_t)text.data[i] >= 0x80 || text.data[i] == '\\'))
            return true;
        if (!test_passes(sieve->run[i], text))
            return false;
    }
    return true;
}

const char *sieve_next_scalar(const struct sieve *sieve, const char *at, const char *end)
{
    for (; at < end; at++) {
        const struct text text = text_between(at, end);
        const bool is_escape = text.size > 1 && at[0] == '\\' && at[1] == 'u';
        if ((run_passes(sieve, text) || probes_pass(&sieve->literal, text) ||
             (is_escape && probes_pass(&sieve->escaped, text))) &&
            roles_pass(sieve, at, end))
            break;
    }
    return at;
}

struct wide_test {
    lanes ignored;
    lanes value;
    size_t offset;
};

ALWAYS_INLINE lanes lanes_load(const char *at)
{
    lanes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

ALWAYS_INLINE struct wide_test test_widen(struct sieve_test test)
{
    return (struct wide_test){(lanes){0} + test.ignored, (lanes){0} + test.value, test.offset};
}

ALWAYS_INLINE void probes_widen(const struct sieve_probes *probes, struct wide_test *wide)
{
    for (size_t i = 0; i < 2 * probes->count; i++)
        wide[i] = test_widen(probes->pairs[i / 2][i % 2]);
}

ALWAYS_INLINE lanes lanes_test(const struct wide_test *test, lanes bytes)
{
    return (lanes)((bytes | test->ignored) == test->value);
}

ALWAYS_INLINE lanes lanes_probe(const struct wide_test *tests, size_t count, const char *at)
{
    lanes passed = {0};
    for (const struct wide_test *pair = tests; pair < tests + 2 * count; pair += 2)
        passed |= lanes_test(&pair[0], lanes_load(at + pair[0].offset)) &
                  lanes_test(&pair[1], lanes_load(at + pair[1].offset));
    return passed;
}

/* One step of the run, from its end backwards. A byte that is not ASCII has its top bit set. */
ALWAYS_INLINE lanes lanes_step(const struct wide_test *test, const char *at, lanes later)
{
    const lanes bytes = lanes_load(at);
    return bytes | (lanes)(bytes == '\\') | (lanes_test(test, bytes) & later);
}

ALWAYS_INLINE unsigned verdicts_portable(lanes passed)
{
    uint64_t halves[2];
    memcpy(halves, &passed, sizeof halves);
    if (!((halves[0] | halves[1]) & UINT64_C(0x8080808080808080)))
        return 0;
    unsigned bits = 0;
    for (unsigned i = 0; i < sizeof passed; i++)
        bits |= (unsigned)(passed[i] >> 7) << i;
    return bits;
}

ALWAYS_INLINE unsigned verdicts(lanes passed, bool is_portable)
{
#ifdef __SSE2__
    if (!is_portable)
        return (unsigned)_mm_movemask_epi8((__m128i)passed);
#endif
    (void)is_portable;
    return verdicts_portable(passed);
}

ALWAYS_INLINE const char *scan(const struct sieve *sieve, const char *at, const char *end,
                               bool is_portable)
{
    const struct wide_test run[SIEVE_RUN] = {test_widen(sieve->run[0]), test_widen(sieve->run[1]),
                                             test_widen(sieve->run[2]), test_widen(sieve->run[3])};
    struct wide_test literal[2 * SIEVE_PROBES], escaped[2 * SIEVE_PROBES];
    probes_widen(&sieve->literal, literal);
    probes_widen(&sieve->escaped, escaped);
    for (; (size_t)(end - at) >= sizeof(lanes) + SIEVE_REACH; at += sizeof(lanes)) {
        const lanes bytes = lanes_load(at);
        lanes passed = lanes_step(&run[3], at + 3, ~(lanes){0});
        passed = lanes_step(&run[2], at + 2, passed);
        passed = lanes_step(&run[1], at + 1, passed) & lanes_test(&run[0], bytes);
        passed |= lanes_probe(literal, sieve->literal.count, at);
        const lanes escapes = (lanes)(bytes == '\\') & (lanes)(lanes_load(at + 1) == 'u');
        if (verdicts(escapes, is_portable))
            passed |= escapes & lanes_probe(escaped, sieve->escaped.count, at);
        for (unsigned bits = verdicts(passed, is_portable); bits; bits &= bits - 1)
            if (roles_pass(sieve, at + __builtin_ctz(bits), end))
                return at + __builtin_ctz(bits);
    }
    return sieve_next_scalar(sieve, at, end);
}

const char *sieve_next_portable(const struct sieve *sieve, const char *at, const char *end)
{
    return scan(sieve, at, end, true);
}

const char *sieve_next(const struct sieve *sieve, const char *at, const char *end)
{
    return scan(sieve, at, end, false);
}
