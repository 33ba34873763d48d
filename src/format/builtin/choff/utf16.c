#include "format/builtin/choff/utf16.h"

#include "base/utf8.h"

size_t utf16_length(struct text text)
{
    size_t units = 0;
    while (text.size > 0)
        units += utf8_next(&text) >= 0x10000 ? 2 : 1;
    return units;
}

void utf16_add_front(struct buffer *out, struct text text, size_t units)
{
    while (text.size > 0 && units > 0) {
        const char *const at = text.data;
        const int32_t point = utf8_next(&text);
        const size_t width = point >= 0x10000 ? 2 : 1;
        if (width > units) {
            utf8_add(out, 0xd800 + ((point - 0x10000) >> 10));
            return;
        }
        buffer_add(out, text_between(at, text.data));
        units -= width;
    }
}

static bool is_space(int32_t point)
{
    return (point >= '\t' && point <= '\r') || point == ' ' || point == 0xa0 || point == 0x1680 ||
           (point >= 0x2000 && point <= 0x200a) || point == 0x2028 || point == 0x2029 ||
           point == 0x202f || point == 0x205f || point == 0x3000 || point == 0xfeff;
}

size_t utf16_count_pieces(struct text text)
{
    size_t pieces = 1;
    for (bool was_space = false; text.size > 0;) {
        const bool space = is_space(utf8_next(&text));
        pieces += space && !was_space;
        was_space = space;
    }
    return pieces;
}
