/*
 * Building a prefilter, by asking of every Unicode character whether it can be part of the start of
 * a match. prefilter_scan.c runs the result.
 */
#include "ops/search/prefilter.h"

#include "base/utf8.h"
#include "ops/search/casefold.h"

#include <limits.h>
#include <stdio.h>
#include <utf8proc.h>

enum {
    POINT_LIMIT = 0x30000, /* no character from here on has a case or a decomposition */
    CASE_BIT = 0x20,       /* tells the cases of an ASCII letter or hex digit apart */
};

/* A character, case folded and decomposed. */
struct decomposed {
    int32_t points[CASEFOLD_GROWTH_MAX];
    size_t count;
};

static struct decomposed decompose(int32_t point)
{
    struct decomposed parts = {{point}, 1};
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        point, parts.points, CASEFOLD_GROWTH_MAX, UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE, NULL);
    if (count > 0 && count <= CASEFOLD_GROWTH_MAX)
        parts.count = (size_t)count;
    return parts;
}

static bool parts_include(const struct decomposed *parts, int32_t point)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->points[i] == point)
            return true;
    return false;
}

static struct byte_test test_of(const char *bytes, size_t offset, uint8_t ignored)
{
    return (struct byte_test){(uint8_t)offset, ignored, (uint8_t)bytes[offset] | ignored};
}

/* The tightest test that passes wherever either does. */
static struct byte_test test_merge(struct byte_test a, struct byte_test b)
{
    const uint8_t ignored =
        a.offset == b.offset ? a.ignored | b.ignored | (a.value ^ b.value) : UINT8_MAX;
    return (struct byte_test){a.offset, ignored, a.value | ignored};
}

/* Adds a pair of tests, or merges it into the pair that this loosens by the fewest bits. */
static void probes_add(struct probes *probes, struct byte_test one, struct byte_test two)
{
    size_t best = 0;
    int least_loss = INT_MAX;
    for (size_t i = 0; i < probes->count; i++) {
        const struct byte_test *const pair = probes->pairs[i];
        const int loss = __builtin_popcount(test_merge(pair[0], one).ignored ^ pair[0].ignored) +
                         __builtin_popcount(test_merge(pair[1], two).ignored ^ pair[1].ignored);
        if (loss < least_loss) {
            least_loss = loss;
            best = i;
        }
    }
    /* Spellings that differ in one bit share a pair and let nothing else through. */
    if (least_loss > 1 && probes->count < PREFILTER_PROBES) {
        best = probes->count++;
    } else {
        one = test_merge(probes->pairs[best][0], one);
        two = test_merge(probes->pairs[best][1], two);
    }
    probes->pairs[best][0] = one;
    probes->pairs[best][1] = two;
}

/* Adds probes for each way to store `point` in JSON, other than as one ASCII byte. */
static void add_spellings(struct prefilter *prefilter, int32_t point)
{
    char bytes[SPELLING_MAX + 1] = {'\\', point == '\b' ? 'b' : (char)point};
    if (point == '"' || point == '\\' || point == '/' || point == '\b')
        probes_add(&prefilter->literal, test_of(bytes, 0, 0), test_of(bytes, 1, 0));
    if (point >= 0x80) {
        const size_t size = utf8_encode(point, bytes);
        probes_add(&prefilter->literal, test_of(bytes, 0, 0), test_of(bytes, size - 1, 0));
    }
    /* The second escape of a pair ends in the same two digits as the code point. */
    const size_t digits = point >= 0x10000 ? 10 : 4;
    (void)snprintf(bytes + digits, 3, "%02x", (unsigned)point & 0xff);
    probes_add(&prefilter->escaped, test_of(bytes, digits, CASE_BIT),
               test_of(bytes, digits + 1, CASE_BIT));
}

/* The first characters of a phrase. The very first is "bare" if it has no accent. */
struct phrase_start {
    struct text first;
    bool is_first_bare;
    int32_t bases[PREFILTER_LENGTH]; /* each character without its accents */
};

/* Records the roles that `point` can play in a match. */
static void add_character(struct prefilter *prefilter, const struct phrase_start *start,
                          int32_t point)
{
    const struct decomposed parts =
        casefold_is_space(point) ? (struct decomposed){{' '}, 1} : decompose(point);
    unsigned roles = 0;
    for (size_t i = 0; i < prefilter->length; i++)
        roles |= (unsigned)parts_include(&parts, start->bases[i]) << i;
    if (roles == 0)
        return;

    char bytes[4];
    struct casefold fold;
    casefold_start_plain(&fold, (struct text){bytes, utf8_encode(point, bytes)});
    casefold_next(&fold);
    /* Combining marks can turn one accented letter into another, but never into a bare one. */
    if (start->is_first_bare && !text_find(fold.folded, start->first))
        roles &= ~1U;
    if (roles & 1)
        add_spellings(prefilter, point);
    if (utf8_next(&fold.folded) == ' ')
        roles |= ROLE_SPACE;
    if (fold.folded.size > 0)
        roles |= ROLE_LONG;
    prefilter->roles[(uint16_t)point] |= (uint16_t)roles;
}

/* The tests start out so that the first always fails and the others always pass. */
static void set_ascii(struct prefilter *prefilter, struct text folded)
{
    for (size_t i = 0; i < PREFILTER_ASCII; i++)
        prefilter->ascii[i] = (struct byte_test){(uint8_t)i, UINT8_MAX, i == 0 ? 0 : UINT8_MAX};
    for (uint8_t i = 0; i < PREFILTER_ASCII && folded.size > 0; i++) {
        const int32_t point = utf8_next(&folded);
        const int32_t base = decompose(point).points[0];
        if (base >= 0x80 || base == ' ')
            return;
        prefilter->ascii[i] = (struct byte_test){i, CASE_BIT, (uint8_t)(base | CASE_BIT)};
        if (base == point)
            continue;
        /* An accent must follow, which no ASCII byte is. */
        if (++i < PREFILTER_ASCII)
            prefilter->ascii[i].value = 0;
        return;
    }
}

/* Whether a character can fold to anything but itself. */
static bool may_change(int32_t point, const utf8proc_property_t *property)
{
    const bool is_hangul = point >= 0xac00 && point <= 0xd7a3;
    return point <= ' ' || is_hangul || property->casefold_seqindex != UINT16_MAX ||
           property->decomp_seqindex != UINT16_MAX ||
           (property->category >= UTF8PROC_CATEGORY_ZS &&
            property->category <= UTF8PROC_CATEGORY_ZP);
}

bool prefilter_init(struct prefilter *prefilter, struct text folded)
{
    memset(prefilter, 0, sizeof *prefilter);
    struct phrase_start start = {0};
    for (struct text rest = folded; rest.size > 0 && prefilter->length < PREFILTER_LENGTH;) {
        const int32_t point = utf8_next(&rest);
        /*
         * Stop at U+FFFD, which any broken byte folds to, and at combining marks, which normalising
         * may reorder.
         */
        if (point == CASEFOLD_REPLACEMENT || casefold_is_joining(point))
            break;
        const struct decomposed parts = decompose(point);
        if (prefilter->length == 0)
            start =
                (struct phrase_start){text_between(folded.data, rest.data), parts.count == 1, {0}};
        start.bases[prefilter->length++] = parts.points[0];
    }
    if (prefilter->length == 0 || start.bases[0] == ' ')
        return false;
    set_ascii(prefilter, folded);
    for (size_t i = 0; i < prefilter->length; i++)
        add_character(prefilter, &start, start.bases[i]);
    for (int32_t point = 0; point < POINT_LIMIT; point++) {
        const utf8proc_property_t *const property = utf8proc_get_property(point);
        if (may_change(point, property))
            add_character(prefilter, &start, point);
        if (property->category != UTF8PROC_CATEGORY_CN && casefold_is_joining(point))
            prefilter->roles[(uint16_t)point] |= ROLE_JOINING;
    }
    return true;
}
