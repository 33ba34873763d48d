/* One loop, compiled twice: for vectors of 16 bytes, and for the wide ones of AVX2. */
#include "json/marks/marks.h"

#include "base/simd_wide.h"
#include "json/block.h"

enum byte_set {
    SET_SPACE,
    SET_PUNCTUATION,
    SET_ESCAPE, /* may follow a backslash */
    SET_HEX,
    SET_USUAL_ESCAPE, /* those of them that are quick to test for */
    SET_STOP,         /* a quote or a control byte */
    SET_QUOTE,
    SET_BACKSLASH,
    SET_U,
};

/* Returns the mask of a block's bytes that are in the set. */
typedef uint64_t block_test(const char *block, enum byte_set set);

ALWAYS_INLINE simd_bytes narrow_passed(simd_bytes bytes, enum byte_set set)
{
    const simd_bytes lower = bytes | 0x20; /* also turns brackets into braces */
    switch (set) {
    case SET_SPACE:
        return (simd_bytes)((bytes == ' ') | (bytes == '\n') | (bytes == '\r') | (bytes == '\t'));
    case SET_PUNCTUATION:
        return (simd_bytes)((bytes == ',') | (bytes == ':') | (lower == '{') | (lower == '}'));
    case SET_ESCAPE:
        return (simd_bytes)((bytes == '"') | (bytes == '\\') | (bytes == '/') | (bytes == 'b') |
                            (bytes == 'f') | (bytes == 'n') | (bytes == 'r') | (bytes == 't') |
                            (bytes == 'u'));
    case SET_USUAL_ESCAPE:
        return (simd_bytes)((bytes == '"') | (bytes == '\\') | (bytes == 'n'));
    case SET_STOP:
        return (simd_bytes)((bytes == '"') | (bytes < 0x20));
    case SET_HEX:
        return (simd_bytes)((bytes - '0' <= 9) | (lower - 'a' <= 5));
    case SET_QUOTE:
        return json_simd_quote(bytes);
    case SET_BACKSLASH:
        return json_simd_backslash(bytes);
    default:
        return (simd_bytes)(bytes == 'u');
    }
}

static inline uint64_t narrow_test(const char *block, enum byte_set set)
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(simd_bytes))
        bits |= (uint64_t)simd_bits(narrow_passed(simd_load(block + i), set)) << i;
    return bits;
}

/* The bytes at which the block's escapes are wrong, or those that the last one began. */
ALWAYS_INLINE uint64_t escapes_check(struct json_marker *marker, const char *block,
                                     uint64_t escaped, block_test *test)
{
    /* One wide test costs less than a branch that cannot be predicted. */
    const uint64_t others =
        test != narrow_test || escaped ? escaped & ~test(block, SET_USUAL_ESCAPE) : 0;
    /* A text has either no \u or many, and then this branch too could not be predicted. */
    if (!marker->has_hex && !others)
        return 0;
    const uint64_t u = others & test(block, SET_U);
    marker->has_hex |= u != 0;
    /* The four bytes after each \u. If another begins in them, its backslash fails the test. */
    const uint64_t digits = u * 0x1e | marker->wants_hex;
    marker->wants_hex = (u >> 60) * 0x1e >> 4;
    return (digits & ~test(block, SET_HEX)) | (others != u ? others & ~test(block, SET_ESCAPE) : 0);
}

/* Writes eight at a time, whether or not there are so many, which spares most branches. */
ALWAYS_INLINE uint32_t *marks_write(uint32_t *marks, uint32_t offset, uint64_t bits)
{
    /* Without volatile, GCC gathers them into a vector, which takes twice as long. */
    volatile uint32_t *next = marks;
    uint32_t *const end = marks + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, bits &= bits - 1)
            *next++ = offset + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits);
    return end;
}

ALWAYS_INLINE size_t marks_add(struct json_marker *marker, size_t blocks, uint32_t *marks,
                               bool checks_strings, block_test *test,
                               uint64_t (*parity)(uint64_t bits))
{
    struct json_marker at = *marker;
    uint32_t *next = marks;
    char padding[BLOCK_SIZE];
    const size_t left = at.text.size - at.done;
    const size_t end = left / BLOCK_SIZE < blocks ? at.text.size : at.done + blocks * BLOCK_SIZE;
    for (; at.done < end; at.done += BLOCK_SIZE) {
        const char *block = at.text.data + at.done;
        if (__builtin_expect(at.done + BLOCK_SIZE > end, false))
            block = memcpy(memset(padding, ' ', BLOCK_SIZE), block, end - at.done);
        const uint64_t escaped = json_escaped(test(block, SET_BACKSLASH), &at.escaped);
        const uint64_t faults = checks_strings ? escapes_check(&at, block, escaped, test) : 0;
        const uint64_t stops = test(block, checks_strings ? SET_STOP : SET_QUOTE) & ~escaped;
        if (!(stops | faults | ~at.in_string))
            continue;
        const uint64_t quotes = checks_strings ? stops & test(block, SET_QUOTE) : stops;
        const uint64_t quoted = parity(quotes) ^ at.in_string;
        if (faults | (stops & ~quotes & quoted)) {
            at.done = at.text.size;
            at.has_stopped = block != padding;
            break;
        }
        at.in_string = -(quoted >> 63);
        const uint64_t punctuation = test(block, SET_PUNCTUATION) & ~quoted;
        const uint64_t scalars = ~(quoted | quotes | punctuation | test(block, SET_SPACE));
        const uint64_t firsts = scalars & ~(scalars << 1 | at.after_scalar);
        at.after_scalar = scalars >> 63;
        next = marks_write(next, (uint32_t)at.done, (quotes & quoted) | punctuation | firsts);
    }
    *marker = at;
    marker->done = at.done < at.text.size ? at.done : at.text.size;
    return (size_t)(next - marks);
}

__attribute__((flatten)) size_t json_marks_add_narrow(struct json_marker *marker, size_t blocks,
                                                      uint32_t *marks)
{
    return marks_add(marker, blocks, marks, marker->checks_strings, narrow_test, json_parity);
}

#ifdef SIMD_WIDE

/* The larger sets as tables: bit H of element L is set if the byte 0xHL is a member. */
static const uint8_t BITMAPS[][16] = {
    [SET_PUNCTUATION] = {[0xa] = 1 << 3, 1 << 5 | 1 << 7, 1 << 2, 1 << 5 | 1 << 7},
    [SET_ESCAPE] = {[2] = 1 << 2 | 1 << 6 | 1 << 7,
                    [4] = 1 << 7,
                    [5] = 1 << 7,
                    [6] = 1 << 6,
                    [0xc] = 1 << 5,
                    [0xe] = 1 << 6,
                    [0xf] = 1 << 2},
    [SET_HEX] = {0x08, 0x58, 0x58, 0x58, 0x58, 0x58, 0x58, 0x08, 0x08, 0x08},
};

/* The sets in which no two bytes have the same low half, each at that place. */
static const uint8_t MEMBERS[][16] = {
    [SET_SPACE] = {' ', [0x9] = '\t', '\n', [0xd] = '\r'},
    [SET_USUAL_ESCAPE] = {0xff, [2] = '"', [4] = 't', [6] = 'f', [0xc] = '\\', [0xe] = 'n', '/'},
};

SIMD_WIDE static inline wide_bytes wide_passed(wide_bytes bytes, enum byte_set set)
{
    if (set == SET_SPACE || set == SET_USUAL_ESCAPE)
        return (wide_bytes)(wide_look_up(MEMBERS[set], bytes) == bytes);
    /*
     * Flipping bit 1 turns a quote into 0x20 and keeps the control bytes below it, so one
     * comparison finds both. AVX2 compares only with a sign, so the top bit is flipped too.
     */
    if (set == SET_STOP)
        return (wide_bytes)_mm256_cmpgt_epi8((__m256i)wide_of(0x80 + ' ' + 1),
                                             (__m256i)(bytes ^ wide_of(0x80 | ('"' ^ ' '))));
    if (set >= SET_QUOTE)
        return (wide_bytes)(bytes == wide_of(set == SET_QUOTE ? '"' : set == SET_U ? 'u' : '\\'));
    /* Past ASCII the bitmap gives 0, so any bit serves. */
    static const uint8_t powers[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 1, 1, 1, 1, 1, 1, 1};
    const wide_bytes bit = wide_look_up(powers, wide_high_halves(bytes));
    return (wide_bytes)((wide_look_up(BITMAPS[set], bytes) & bit) == bit);
}

SIMD_WIDE static inline uint64_t wide_test(const char *block, enum byte_set set)
{
    return wide_bits(wide_passed(wide_load(block), set)) |
           wide_bits(wide_passed(wide_load(block + sizeof(wide_bytes)), set)) << sizeof(wide_bytes);
}

SIMD_WIDE static inline uint64_t wide_parity(uint64_t bits)
{
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0));
}

SIMD_WIDE __attribute__((flatten)) static size_t marks_add_wide(struct json_marker *marker,
                                                                size_t blocks, uint32_t *marks)
{
    return marker->checks_strings ? marks_add(marker, blocks, marks, true, wide_test, wide_parity)
                                  : marks_add(marker, blocks, marks, false, wide_test, wide_parity);
}

#endif

size_t json_marks_add(struct json_marker *marker, size_t blocks, uint32_t *marks)
{
#ifdef SIMD_WIDE
    if (simd_is_wide())
        return marks_add_wide(marker, blocks, marks);
#endif
    return json_marks_add_narrow(marker, blocks, marks);
}
