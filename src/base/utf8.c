/* Decoding, validating and escaping UTF-8. */
#include "base/utf8.h"

#include "base/simd_wide.h"

#include <utf8proc.h>

/* Not in line, so that taking an ASCII character needs no stack frame. */
__attribute__((noinline)) static int32_t character_take(struct text *text)
{
    const uint8_t *const bytes = (const uint8_t *)text->data;
    int32_t point = bytes[0];
    utf8proc_ssize_t size = 1;
    if (text->size >= 3 && bytes[0] == 0xed && (bytes[1] & 0xe0) == 0xa0 &&
        (bytes[2] & 0xc0) == 0x80) {
        point = 0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f);
        size = 3;
    } else {
        size = utf8proc_iterate(bytes, text->size < 4 ? (utf8proc_ssize_t)text->size : 4, &point);
    }
    if (size <= 0) {
        point = UTF8_INVALID;
        size = 1;
    }
    text->data += size;
    text->size -= (size_t)size;
    return point;
}

int32_t utf8_next(struct text *text)
{
    if ((uint8_t)text->data[0] >= 0x80)
        return character_take(text);
    text->size--;
    return (uint8_t)*text->data++;
}

size_t utf8_encode(int32_t point, char bytes[4])
{
    return (size_t)utf8proc_encode_char(point, (utf8proc_uint8_t *)bytes);
}

void utf8_add(struct buffer *out, int32_t point)
{
    char bytes[4];
    const size_t size = utf8_encode(point, bytes);
    buffer_add(out, (struct text){bytes, size});
}

/* Tests which of the bytes at `at` cannot follow the three bytes before them. */
static inline simd_bytes simd_invalid(const char *at)
{
    const simd_bytes byte = simd_load(at), before = simd_load(at - 1);
    const simd_bytes must_continue =
        (simd_bytes)((before >= 0xc0) | (simd_load(at - 2) >= 0xe0) | (simd_load(at - 3) >= 0xf0));
    /* Overlong forms, surrogates and what lies past U+10FFFF show in the first two bytes. */
    return (must_continue ^ (simd_bytes)((byte & 0xc0) == 0x80)) |
           (simd_bytes)(((byte & 0xfe) == 0xc0) | (byte >= 0xf5) |
                        ((before == 0xe0) & (byte <= 0x9f)) | ((before == 0xed) & (byte >= 0xa0)) |
                        ((before == 0xf0) & (byte <= 0x8f)) | ((before == 0xf4) & (byte >= 0x90)));
}

#ifdef SIMD_WIDE

/* What can be wrong with a pair of bytes. */
enum {
    PAIR_CUT = 1 << 0,        /* a lead, and no continuation */
    PAIR_STRAY = 1 << 1,      /* ASCII, and a continuation */
    PAIR_OVERLONG_2 = 1 << 2, /* c0 or c1, and a continuation */
    PAIR_OVERLONG_3 = 1 << 3, /* e0, and 80 to 9f */
    PAIR_SURROGATE = 1 << 4,  /* ed, and a0 to bf */
    PAIR_F_LOW = 1 << 5,      /* f0 or f5 to ff, and 80 to 8f */
    PAIR_F_HIGH = 1 << 6,     /* f4 to ff, and 90 to bf */
    PAIR_CONTINUES = 1 << 7,  /* two continuations, which is right only in a long character */
    PAIR_ANY_LOW = PAIR_CUT | PAIR_STRAY | PAIR_CONTINUES,
    PAIR_ANY_CONTINUATION = PAIR_STRAY | PAIR_OVERLONG_2 | PAIR_CONTINUES,
};

/*
 * Not 0 for the bytes at `at` that cannot follow the three before them. This is Keiser and Lemire's
 * method: three half bytes each look up the faults that they fit, and a fault is what all three
 * fit.
 */
SIMD_WIDE static inline wide_bytes wide_invalid(const char *at)
{
    static const uint8_t first_high[16] = {[0 ... 7] = PAIR_STRAY,
                                           [8 ... 0xb] = PAIR_CONTINUES,
                                           [0xc] = PAIR_CUT | PAIR_OVERLONG_2,
                                           [0xd] = PAIR_CUT,
                                           [0xe] = PAIR_CUT | PAIR_OVERLONG_3 | PAIR_SURROGATE,
                                           [0xf] = PAIR_CUT | PAIR_F_LOW | PAIR_F_HIGH};
    static const uint8_t first_low[16] = {
        [0] = PAIR_ANY_LOW | PAIR_OVERLONG_2 | PAIR_OVERLONG_3 | PAIR_F_LOW,
        [1] = PAIR_ANY_LOW | PAIR_OVERLONG_2,
        [2 ... 3] = PAIR_ANY_LOW,
        [4] = PAIR_ANY_LOW | PAIR_F_HIGH,
        [5 ... 0xc] = PAIR_ANY_LOW | PAIR_F_LOW | PAIR_F_HIGH,
        [0xd] = PAIR_ANY_LOW | PAIR_F_LOW | PAIR_F_HIGH | PAIR_SURROGATE,
        [0xe ... 0xf] = PAIR_ANY_LOW | PAIR_F_LOW | PAIR_F_HIGH};
    static const uint8_t second_high[16] = {
        [0 ... 7] = PAIR_CUT,
        [8] = PAIR_ANY_CONTINUATION | PAIR_OVERLONG_3 | PAIR_F_LOW,
        [9] = PAIR_ANY_CONTINUATION | PAIR_OVERLONG_3 | PAIR_F_HIGH,
        [0xa ... 0xb] = PAIR_ANY_CONTINUATION | PAIR_SURROGATE | PAIR_F_HIGH,
        [0xc ... 0xf] = PAIR_CUT};
    const wide_bytes first = wide_load(at - 1);
    const wide_bytes faults = wide_look_up(first_high, wide_high_halves(first)) &
                              wide_look_up(first_low, first & wide_of(0xf)) &
                              wide_look_up(second_high, wide_high_halves(wide_load(at)));
    /* The top bit survives these subtractions only from e0, and from f0, on. */
    const wide_bytes is_long =
        (wide_bytes)(_mm256_subs_epu8((__m256i)wide_load(at - 2), (__m256i)wide_of(0xe0 - 0x80)) |
                     _mm256_subs_epu8((__m256i)wide_load(at - 3), (__m256i)wide_of(0xf0 - 0x80)));
    return faults ^ (is_long & wide_of(PAIR_CONTINUES));
}

/* Whether those blocks, and the three bytes before them, are ASCII. */
SIMD_WIDE static inline bool wide_is_ascii(const char *at, size_t size)
{
    wide_bytes any = wide_load(at - 3);
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i += sizeof any)
        any |= wide_load(at + i);
    return wide_bits(any) == 0;
}

SIMD_WIDE static const char *blocks_skip_wide(const char *at, const char *end)
{
    enum {
        STRIDE = 4 * BLOCK_SIZE
    };
    /* Once there is other text, whether a stride has any could not be predicted. */
    while (end - at >= STRIDE && wide_is_ascii(at, STRIDE))
        at += STRIDE;
    for (; end - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        const __m256i faults = (__m256i)(wide_invalid(at) | wide_invalid(at + BLOCK_SIZE / 2));
        if (!_mm256_testz_si256(faults, faults))
            break;
    }
    return at;
}

#endif

/* The start of the character that holds the byte before `at`, or `begin` if that is later. */
static const char *character_before(const char *begin, const char *at)
{
    while (at > begin && ((uint8_t) * --at & 0xc0) == 0x80)
        continue;
    return at;
}

/*
 * Skips valid UTF-8 a block at a time, and returns the start of a character with no fault before
 * it. `begin` must start a character, and have three valid bytes before it.
 */
static const char *skip_valid(const char *begin, const char *end)
{
#ifdef SIMD_WIDE
    if (simd_is_wide())
        begin = character_before(begin, blocks_skip_wide(begin, end));
#endif
    const char *at = begin;
    for (; end - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        simd_bytes any = simd_load(at - 3), invalid = {0};
        for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(simd_bytes))
            any |= simd_load(at + i);
        for (size_t i = 0; simd_bits(any) && i < BLOCK_SIZE; i += sizeof(simd_bytes))
            invalid |= simd_invalid(at + i);
        if (simd_bits(invalid))
            break;
    }
    return character_before(begin, at);
}

const char *utf8_find_invalid(struct text text)
{
    const char *const begin = text.data;
    for (bool has_skipped = false; text.size > 0;) {
        if (!has_skipped && text.data - begin >= 3) {
            text = text_between(skip_valid(text.data, text_end(text)), text_end(text));
            has_skipped = true;
        }
        const char *const at = text.data;
        if ((uint8_t)*at < 0x80) {
            text = (struct text){at + 1, text.size - 1};
            continue;
        }
        const int32_t point = utf8_next(&text);
        if (point == UTF8_INVALID || utf8_is_surrogate(point))
            return at;
    }
    return NULL;
}

struct text utf8_cut(struct text text, size_t size)
{
    if (text.size <= size)
        return text;
    while (size > 0 && ((uint8_t)text.data[size] & 0xc0) == 0x80)
        size--;
    return (struct text){text.data, size};
}

void utf8_add_printable(struct buffer *out, struct text text)
{
    while (text.size > 0) {
        const char *const at = text.data;
        const int32_t point = utf8_next(&text);
        if (utf8_is_printable(point))
            buffer_add(out, text_between(at, text.data));
        else if (point < 0x80)
            buffer_printf(out, "\\x%02x", (unsigned)(uint8_t)*at);
        else
            buffer_printf(out, "\\u%04x", (unsigned)point);
    }
}

void utf8_add_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./:,@";
    if (word[0] && !word[strspn(word, plain)]) {
        buffer_add_string(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++)
        buffer_add(out, *word == '\'' ? TEXT("'\\''") : (struct text){word, 1});
    buffer_add_byte(out, '\'');
}
