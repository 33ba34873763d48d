/* UTF-8, and making users' text safe to show. */
#pragma once

#include "base/buffer.h"

#define UTF8_BOM "\xef\xbb\xbf"

enum {
    UTF8_INVALID = -1
};

/*
 * Takes one character off the front of non-empty `text`. A byte that starts no character is taken
 * alone and gives UTF8_INVALID. Encoded surrogates, which json_decode makes of lone surrogate
 * escapes, are returned as they are.
 */
int32_t utf8_next(struct text *text);
/* Encodes any code point, a surrogate too. Returns the number of bytes. */
size_t utf8_encode(int32_t point, char bytes[4]);
void utf8_add(struct buffer *out, int32_t point);
/* The first byte that is not well-formed UTF-8, or null. */
const char *utf8_find_invalid(struct text text);
/* At most `size` bytes from the front, not ending inside a character. */
struct text utf8_cut(struct text text, size_t size);

static inline bool utf8_is_surrogate(int32_t point)
{
    return point >= 0xd800 && point <= 0xdfff;
}

/* False for controls, surrogates, line separators and the marks that reorder text. */
static inline bool utf8_is_printable(int32_t point)
{
    if (point < 0xa0)
        return point >= 0x20 && point < 0x7f;
    return !utf8_is_surrogate(point) && !(point >= 0x2028 && point <= 0x202e) &&
           !(point >= 0x2066 && point <= 0x2069) && point != 0x061c && point != 0x200e &&
           point != 0x200f && point != 0xfeff && point != 0xfffe && point != 0xffff;
}

/* Adds `text` as one line that cannot steer a terminal: the rest becomes \xNN or \uNNNN. */
void utf8_add_printable(struct buffer *out, struct text text);
/* Adds a word so that a shell would read it back as it is. */
void utf8_add_shell_word(struct buffer *out, const char *word);
