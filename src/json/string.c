/* Decoding, comparing, quoting and respelling JSON strings. */
#include "json/string.h"

#include "base/utf8.h"
#include "json/run.h"

static const char ESCAPE_LETTERS[] = "\"\\bfnrt";
static const char ESCAPED_BYTES[] = "\"\\\b\f\n\r\t";

/* The UTF-16 code unit that a leading \uXXXX spells, or -1. */
static int32_t unit_at(struct text text)
{
    if (text.size < 6 || text.data[0] != '\\' || text.data[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < 6; i++)
        unit = unit << 4 | (((text.data[i] & 0xf) + (text.data[i] > '9' ? 9 : 0)) & 0xf);
    return unit;
}

int32_t json_string_next(struct text *inside)
{
    if (inside->data[0] != '\\' || inside->size < 2)
        return utf8_next(inside);
    const char *const end = text_end(*inside);
    const int32_t unit = unit_at(*inside);
    if (unit < 0) {
        const char letter = inside->data[1];
        const char *const known = strchr(ESCAPE_LETTERS, letter);
        *inside = text_between(inside->data + 2, end);
        return known ? (uint8_t)ESCAPED_BYTES[known - ESCAPE_LETTERS] : (uint8_t)letter;
    }
    *inside = text_between(inside->data + 6, end);
    const int32_t low = unit >= 0xd800 && unit <= 0xdbff ? unit_at(*inside) : -1;
    if (low < 0xdc00 || low > 0xdfff)
        return unit;
    *inside = text_between(inside->data + 6, end);
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

/* Takes everything before the next backslash. */
static struct text take_unescaped(struct text *rest)
{
    const char *const end = text_end(*rest);
    const char *const escape = rest->size > 0 ? memchr(rest->data, '\\', rest->size) : NULL;
    const struct text run = text_between(rest->data, escape ? escape : end);
    *rest = text_between(text_end(run), end);
    return run;
}

/* Takes a run of plain bytes or one escape, decoded into `bytes`. */
static struct text take_decoded(struct text *inside, char bytes[4])
{
    if (inside->data[0] != '\\')
        return take_unescaped(inside);
    return (struct text){bytes, utf8_encode(json_string_next(inside), bytes)};
}

void json_decode(struct buffer *out, struct text string)
{
    struct text inside = json_string_inside(string);
    /* No escape is shorter than what it stands for. */
    if (inside.size == 0 || !buffer_reserve(out, inside.size))
        return;
    char bytes[4];
    while (inside.size > 0)
        buffer_add(out, take_decoded(&inside, bytes));
}

struct text json_string(struct text string, struct buffer *scratch)
{
    const struct text inside = json_string_inside(string);
    if (inside.size == 0 || !memchr(inside.data, '\\', inside.size))
        return inside;
    scratch->size = 0;
    json_decode(scratch, string);
    return buffer_text(scratch);
}

bool json_string_is(struct text value, struct text plain)
{
    struct text inside = json_string_inside(value);
    if (!inside.data || inside.size < plain.size)
        return false;
    char bytes[4];
    while (inside.size > 0) {
        const struct text piece = take_decoded(&inside, bytes);
        if (!text_starts_with(plain, piece))
            return false;
        plain = text_between(plain.data + piece.size, text_end(plain));
    }
    return plain.size == 0;
}

bool json_string_equal(struct text a, struct text b)
{
    if (text_equal(a, b))
        return true;
    struct text inside[2] = {json_string_inside(a), json_string_inside(b)};
    struct text piece[2] = {TEXT_NONE, TEXT_NONE};
    char bytes[2][4];
    if (!inside[0].data || !inside[1].data)
        return false;
    for (;;) {
        for (size_t i = 0; i < 2; i++)
            if (piece[i].size == 0 && inside[i].size > 0)
                piece[i] = take_decoded(&inside[i], bytes[i]);
        const size_t common = piece[0].size < piece[1].size ? piece[0].size : piece[1].size;
        if (common == 0)
            return piece[0].size == piece[1].size;
        if (memcmp(piece[0].data, piece[1].data, common) != 0)
            return false;
        for (size_t i = 0; i < 2; i++)
            piece[i] = (struct text){piece[i].data + common, piece[i].size - common};
    }
}

static void add_unit(struct buffer *out, int32_t unit)
{
    static const char hex[] = "0123456789abcdef";
    const char escape[] = {
        '\\', 'u', hex[unit >> 12 & 15], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15]};
    buffer_add(out, (struct text){escape, sizeof escape});
}

static void add_escape(struct buffer *out, int32_t point)
{
    if (point >= 0x10000) {
        add_unit(out, 0xd800 + ((point - 0x10000) >> 10));
        point = 0xdc00 + (point & 0x3ff);
    }
    add_unit(out, point);
}

/*
 * Takes bytes that need no escape. It stops before the last few bytes, and at 0xed, which may start
 * a surrogate; the caller handles those one by one.
 */
static struct text take_plain(struct text *rest)
{
    const char *const begin = rest->data, *const end = text_end(*rest);
    const char *at = begin;
    for (unsigned found = 0; !found && end - at > (ptrdiff_t)sizeof(simd_bytes);) {
        const simd_bytes bytes = simd_load(at);
        found = simd_bits(json_simd_special(bytes) | (simd_bytes)(bytes == 0xed));
        at += __builtin_ctz(found | 1U << sizeof(simd_bytes));
    }
    *rest = text_between(at, end);
    return text_between(begin, at);
}

void json_quote(struct buffer *out, struct text plain)
{
    buffer_add_byte(out, '"');
    while (plain.size > 0) {
        buffer_add(out, take_plain(&plain));
        const char *const at = plain.data;
        const int32_t point = utf8_next(&plain);
        const char *const known = (point > 0 && point < 0x20) || point == '"' || point == '\\'
                                      ? strchr(ESCAPED_BYTES, point)
                                      : NULL;
        if (known) {
            buffer_add_byte(out, '\\');
            buffer_add_byte(out, ESCAPE_LETTERS[known - ESCAPED_BYTES]);
        } else if ((point >= 0 && point < 0x20) || utf8_is_surrogate(point)) {
            add_escape(out, point);
        } else {
            buffer_add(out, text_between(at, plain.data));
        }
    }
    buffer_add_byte(out, '"');
}

const char *json_find_unit_escape(struct text text)
{
    const char *const end = text_end(text);
    for (const char *at = text.data; end - at > 1; at++) {
        while (end - at > (ptrdiff_t)sizeof(simd_bytes) + 1 &&
               !simd_bits((simd_bytes)((simd_load(at) == '\\') & (simd_load(at + 1) == 'u'))))
            at += sizeof(simd_bytes);
        if (at[0] != '\\' || at[1] != 'u')
            continue;
        const char *run = at;
        while (run > text.data && run[-1] == '\\')
            run--;
        if ((at - run) % 2 == 0)
            return at;
    }
    return NULL;
}

static void respell_readable(struct buffer *out, struct text part)
{
    for (;;) {
        buffer_add(out, take_unescaped(&part));
        if (part.size == 0)
            return;
        const char *const at = part.data;
        const int32_t point = json_string_next(&part);
        if (point >= 0x80 && utf8_is_printable(point))
            utf8_add(out, point);
        else
            buffer_add(out, text_between(at, part.data));
    }
}

static void respell_ascii(struct buffer *out, struct text part)
{
    while (part.size > 0) {
        const char *at = part.data;
        const char *const end = text_end(part);
        while (at < end && (uint8_t)*at < 0x80)
            at++;
        buffer_add(out, text_between(part.data, at));
        part = text_between(at, end);
        if (part.size == 0)
            return;
        const int32_t point = utf8_next(&part);
        if (point == UTF8_INVALID || utf8_is_surrogate(point))
            buffer_add(out, text_between(at, part.data));
        else
            add_escape(out, point);
    }
}

void json_respell(struct buffer *out, struct text part, enum json_spelling spelling)
{
    if (spelling == JSON_SPELLING_READABLE)
        respell_readable(out, part);
    else if (spelling == JSON_SPELLING_ASCII)
        respell_ascii(out, part);
    else
        buffer_add(out, part);
}
