#include "base/utf8.h"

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

const char *utf8_find_invalid(struct text text)
{
    while (text.size > 0) {
        uint64_t word = 0;
        if (text.size >= sizeof word) {
            memcpy(&word, text.data, sizeof word);
            if ((word & UINT64_C(0x8080808080808080)) == 0) {
                text = (struct text){text.data + sizeof word, text.size - sizeof word};
                continue;
            }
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
