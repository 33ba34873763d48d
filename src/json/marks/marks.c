/* One loop, compiled twice: for vectors of 16 bytes, and for the wide ones of AVX2. */
#include "json/marks/marks.h"

#include "base/simd_wide.h"
#include "json/block.h"

enum byte_set {
    SET_SPACE,
    SET_PUNCTUATION,
    SET_ESCAPE, /* may follow a backslash */
    SET_HEX,
    SET_QUOTE,
    SET_BACKSLASH,
    SET_U,
    SET_CONTROL,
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
    case SET_HEX:
        return (simd_bytes)((bytes - '0' <= 9) | (lower - 'a' <= 5));
    case SET_QUOTE:
        return json_simd_quote(bytes);
    case SET_BACKSLASH:
        return json_simd_backslash(bytes);
    case SET_U:
        return (simd_bytes)(bytes == 'u');
    default:
        return (simd_bytes)(bytes < 0x20);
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

/* Whether the block's strings are valid so far. `quoted` is the mask of the bytes inside them. */
ALWAYS_INLINE bool strings_check(struct json_marker *marker, const char *block, uint64_t quoted,
                                 uint64_t escaped, block_test *test)
{
    uint64_t faults = test(block, SET_CONTROL) & quoted;
    /* One wide test costs less than a branch that cannot be predicted. */
    if (test != narrow_test || escaped)
        faults |= escaped & ~test(block, SET_ESCAPE);
    const uint64_t u = escaped & test(block, SET_U);
    /* A text has either no \u or many, and then this branch too could not be predicted. */
    marker->has_hex |= u != 0;
    if (marker->has_hex) {
        const uint64_t digits = u << 1 | u << 2 | u << 3 | u << 4 | marker->wants_hex;
        marker->wants_hex = u >> 63 | u >> 62 | u >> 61 | u >> 60;
        faults |= digits & ~test(block, SET_HEX);
    }
    return faults == 0;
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
            *next++ = offset + (uint32_t)(bits ? __builtin_ctzll(bits) : BLOCK_SIZE);
    } while (bits);
    return end;
}

ALWAYS_INLINE size_t marks_add(struct json_marker *marker, size_t blocks, uint32_t *marks,
                               bool checks_strings, block_test *test)
{
    struct json_marker at = *marker;
    uint32_t *next = marks;
    char padding[BLOCK_SIZE];
    for (; blocks > 0 && at.done < at.text.size; blocks--, at.done += BLOCK_SIZE) {
        const char *block = at.text.data + at.done;
        if (__builtin_expect(at.text.size - at.done < BLOCK_SIZE, false))
            block = memcpy(memset(padding, ' ', BLOCK_SIZE), block, at.text.size - at.done);
        const uint64_t escaped = json_escaped(test(block, SET_BACKSLASH), &at.escaped);
        const uint64_t quotes = test(block, SET_QUOTE) & ~escaped;
        const uint64_t quoted = quotes ? json_parity(quotes) ^ at.in_string : at.in_string;
        if (checks_strings && !strings_check(&at, block, quoted, escaped, test)) {
            at.done = at.text.size;
            break;
        }
        if (!quotes && at.in_string)
            continue;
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
    return marks_add(marker, blocks, marks, marker->checks_strings, narrow_test);
}

#ifdef SIMD_WIDE

/* The larger sets as tables: bit H of element L is set if the byte 0xHL is a member. */
static const uint8_t BITMAPS[][16] = {
    [SET_SPACE] = {[0] = 1 << 2, [0x9] = 1, [0xa] = 1, [0xd] = 1},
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

SIMD_WIDE static inline wide_bytes wide_passed(wide_bytes bytes, enum byte_set set)
{
    if (set == SET_CONTROL)
        return (wide_bytes)(bytes < 0x20);
    if (set >= SET_QUOTE)
        return (wide_bytes)(bytes == (uint8_t)(set == SET_QUOTE ? '"' : set == SET_U ? 'u' : '\\'));
    /* Past ASCII the bitmap gives 0, so any bit serves. */
    static const uint8_t powers[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 1, 1, 1, 1, 1, 1, 1};
    const wide_bytes bit = wide_look_up(powers, bytes >> 4);
    return (wide_bytes)((wide_look_up(BITMAPS[set], bytes) & bit) == bit);
}

SIMD_WIDE static inline uint64_t wide_test(const char *block, enum byte_set set)
{
    return wide_bits(wide_passed(wide_load(block), set)) |
           wide_bits(wide_passed(wide_load(block + sizeof(wide_bytes)), set)) << sizeof(wide_bytes);
}

SIMD_WIDE __attribute__((flatten)) static size_t marks_add_wide(struct json_marker *marker,
                                                                size_t blocks, uint32_t *marks)
{
    return marker->checks_strings ? marks_add(marker, blocks, marks, true, wide_test)
                                  : marks_add(marker, blocks, marks, false, wide_test);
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
