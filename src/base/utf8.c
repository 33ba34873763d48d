/* Decoding, validating and escaping UTF-8. */
#include "base/utf8.h"

#include "base/simd.h"

#include <utf8proc.h>

int32_t utf8_next(struct text *text)
{
    const uint8_t *const bytes = (const uint8_t *)text->data;
    int32_t point = bytes[0];
    utf8proc_ssize_t size = 1;
    if (text->size >= 3 && bytes[0] == 0xed && (bytes[1] & 0xe0) == 0xa0 &&
        (bytes[2] & 0xc0) == 0x80) {
        point = 0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f);
        size = 3;
    } else if (point >= 0x80) {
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

/*
 * Skips valid UTF-8 a block at a time, and returns the start of a character with no fault before
 * it. `begin` must start a character, and have three valid bytes before it.
 */
static const char *skip_valid(const char *begin, const char *end)
{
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
    while (at > begin && ((uint8_t) * --at & 0xc0) == 0x80)
        continue;
    return at;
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

bool utf8_is_printable(int32_t point)
{
    return point >= 0x20 && !(point >= 0x7f && point <= 0x9f) && !utf8_is_surrogate(point) &&
           !(point >= 0x2028 && point <= 0x202e) && !(point >= 0x2066 && point <= 0x2069) &&
           point != 0x061c && point != 0x200e && point != 0x200f && point != 0xfeff &&
           point != 0xfffe && point != 0xffff;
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
