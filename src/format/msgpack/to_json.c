#include "base/base64.h"
#include "base/utf8.h"
#include "format/msgpack/mapping.h"
#include "format/msgpack/token.h"
#include "json/string.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): PACKED_DEPTH_MAX bounds the depth. */

static bool value_add(struct buffer *out, struct text *rest, unsigned depth);

/* Adds `opening`, the bytes as a string, and a closing brace. */
static void bytes_add(struct buffer *out, const char *opening, struct text bytes)
{
    buffer_printf(out, "%s\"", opening);
    base64_encode(out, bytes);
    buffer_add_string(out, "\"}");
}

static void float_add(struct buffer *out, double number)
{
    if (!isfinite(number)) {
        buffer_printf(out, "{\"$float\":\"%s\"}",
                      isnan(number) ? "NaN"
                      : number > 0  ? "Infinity"
                                    : "-Infinity");
        return;
    }
    char digits[32];
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    buffer_printf(out, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static bool array_add(struct buffer *out, struct text *rest, uint32_t count, unsigned depth)
{
    buffer_add_byte(out, '[');
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        if (!value_add(out, rest, depth))
            return false;
    }
    buffer_add_byte(out, ']');
    return true;
}

static bool keys_are_plain(struct text members, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        msgpack_object key;
        if (!packed_token(&members, &key) || key.type != MSGPACK_OBJECT_STR)
            return false;
        const struct text name = {key.via.str.ptr, key.via.str.size};
        if (utf8_find_invalid(name) || packed_tag_named(name) ||
            (i + 1 < count && !packed_value(&members).data))
            return false;
    }
    return true;
}

static bool map_add(struct buffer *out, struct text *rest, uint32_t count, unsigned depth)
{
    const bool is_plain = keys_are_plain(*rest, count);
    buffer_add_string(out, is_plain ? "{" : "{\"$map\":[");
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        if (!(is_plain ? value_add(out, rest, depth) : array_add(out, rest, 2, depth)))
            return false;
        buffer_add_string(out, is_plain ? ":" : "");
        if (is_plain && !value_add(out, rest, depth))
            return false;
    }
    buffer_add_string(out, is_plain ? "}" : "]}");
    return true;
}

static bool whole_add(struct buffer *out, const char *opening, struct text packed, unsigned depth)
{
    const size_t start = out->size;
    buffer_add_string(out, opening);
    if (value_add(out, &packed, depth) && packed.size == 0)
        return true;
    buffer_resize(out, start);
    return false;
}

static void extension_add(struct buffer *out, msgpack_object_ext extension, unsigned depth)
{
    const struct text bytes = {extension.ptr, extension.size};
    buffer_printf(out, "{\"$ext\":%d,", extension.type);
    if (whole_add(out, "\"value\":", bytes, depth))
        buffer_add_byte(out, '}');
    else
        bytes_add(out, "\"bytes\":", bytes);
}

static void string_add(struct buffer *out, struct text string)
{
    if (utf8_find_invalid(string))
        bytes_add(out, "{\"$str\":", string);
    else
        json_quote(out, string);
}

static bool value_add(struct buffer *out, struct text *rest, unsigned depth)
{
    msgpack_object token;
    if (depth > PACKED_DEPTH_MAX || !packed_token(rest, &token))
        return false;
    switch (token.type) {
    case MSGPACK_OBJECT_ARRAY:
        return array_add(out, rest, token.via.array.size, depth + 1);
    case MSGPACK_OBJECT_MAP:
        return map_add(out, rest, token.via.map.size, depth + 1);
    case MSGPACK_OBJECT_EXT:
        extension_add(out, token.via.ext, depth + 1);
        break;
    case MSGPACK_OBJECT_NIL:
        buffer_add_string(out, "null");
        break;
    case MSGPACK_OBJECT_BOOLEAN:
        buffer_add_string(out, token.via.boolean ? "true" : "false");
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        buffer_printf(out, "%" PRIu64, token.via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        buffer_printf(out, "%" PRId64, token.via.i64);
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        float_add(out, token.via.f64);
        break;
    case MSGPACK_OBJECT_STR:
        string_add(out, (struct text){token.via.str.ptr, token.via.str.size});
        break;
    case MSGPACK_OBJECT_BIN:
        bytes_add(out, "{\"$bin\":", (struct text){token.via.bin.ptr, token.via.bin.size});
        break;
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

bool packed_to_json(struct buffer *out, struct text packed)
{
    return whole_add(out, "", packed, 0);
}
