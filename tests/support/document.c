#include "support/document.h"

#include "base/utf8.h"
#include "json/string.h"
#include "json/token.h"
#include "json/value.h"

/* There is no low surrogate, which could pair with the high one. */
static const int32_t POINTS[] = {'a', 'a',  'b', 'c',  ' ',  '"',    '\\',   '/',    ',',
                                 '}', '\n', 0,   0x7f, 0xe9, 0x20ac, 0x2028, 0xd83e, 0x1f914};
static const char *const SCALARS[] = {"null", "true", "false", "0",     "-0",
                                      "1",    "1.0",  "12",    "1e400", "1234567890123456789"};
static const char *const SPACES[] = {"", "", "", " ", "  ", "\t", "\n", "\r\n  "};

/* Adds a string made of the characters of `old`, which may be missing, and some new ones. */
static void add_string(struct random *random, struct text old, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    for (struct text inside = json_string_inside(old);;) {
        if (!old.data || random_one_in(random, 12))
            for (size_t i = random_below(random, random_one_in(random, 8) ? 60 : 5); i > 0; i--)
                utf8_add(&plain, RANDOM_PICK(random, POINTS));
        if (inside.size == 0)
            break;
        const int32_t point = json_string_next(&inside);
        if (!random_one_in(random, 12))
            utf8_add(&plain, point);
    }
    json_quote(out, buffer_text(&plain));
}

static void add_value(struct random *random, size_t depth, struct buffer *out);

static void add_new_member(struct random *random, bool is_object, size_t depth, struct buffer *out)
{
    if (is_object) {
        add_string(random, TEXT_NONE, out);
        buffer_add_byte(out, ':');
    }
    add_value(random, depth, out);
    buffer_add_byte(out, ',');
}

static void close_container(bool is_object, struct buffer *out)
{
    out->size -= text_ends_with(buffer_text(out), TEXT(","));
    buffer_add_byte(out, is_object ? '}' : ']');
}

static void add_value(struct random *random, size_t depth, struct buffer *out)
{
    if (depth > 0 && !random_one_in(random, 4)) {
        const bool is_object = random_one_in(random, 2);
        buffer_add_byte(out, is_object ? '{' : '[');
        for (size_t i = random_below(random, random_one_in(random, 20) ? 30 : 5); i > 0; i--)
            add_new_member(random, is_object, depth - 1, out);
        close_container(is_object, out);
    } else if (random_one_in(random, 2)) {
        add_string(random, TEXT_NONE, out);
    } else {
        buffer_add_string(out, RANDOM_PICK(random, SCALARS));
    }
}

struct text document_random(struct random *random, size_t depth)
{
    struct buffer out = {0};
    add_value(random, depth, &out);
    return kept_buffer(&out);
}

static void add_respelt_string(struct random *random, struct text string, struct buffer *out)
{
    buffer_add_byte(out, '"');
    for (struct text inside = json_string_inside(string); inside.size > 0;) {
        const char *const at = inside.data;
        const unsigned point = (unsigned)json_string_next(&inside);
        if (!random_one_in(random, 3))
            buffer_add(out, text_between(at, inside.data));
        else if (point >= 0x10000)
            buffer_printf(out, "\\u%04X\\u%04x", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
        else if (point == '/')
            buffer_add(out, TEXT("\\/"));
        else
            buffer_printf(out, random_one_in(random, 2) ? "\\u%04x" : "\\u%04X", point);
    }
    buffer_add_byte(out, '"');
}

struct text document_respell(struct random *random, struct text value)
{
    struct buffer out = {0};
    for (struct text token; (token = json_token(&value)).size > 0;) {
        if (out.size > 0)
            buffer_add_string(&out, RANDOM_PICK(random, SPACES));
        if (token.data[0] == '"')
            add_respelt_string(random, token, &out);
        else
            buffer_add(&out, token);
    }
    return kept_buffer(&out);
}

static void add_mutated(struct random *random, struct text value, struct buffer *out)
{
    if (random_one_in(random, 12)) {
        add_value(random, 1, out);
    } else if (json_type(value) == JSON_STRING) {
        add_string(random, value, out);
    } else if (json_type(value) & (JSON_ARRAY | JSON_OBJECT)) {
        struct json_cursor at = json_cursor(value);
        buffer_add_byte(out, value.data[0]);
        for (;;) {
            if (random_one_in(random, 8))
                add_new_member(random, at.is_object, 1, out);
            if (!json_next(&at))
                break;
            if (random_one_in(random, 8))
                continue;
            if (at.is_object) {
                add_string(random, at.key, out);
                buffer_add_byte(out, ':');
            }
            add_mutated(random, at.value, out);
            buffer_add_byte(out, ',');
        }
        close_container(at.is_object, out);
    } else {
        buffer_add(out, value);
    }
}

struct text document_mutate(struct random *random, struct text value)
{
    struct buffer out = {0};
    add_mutated(random, value, &out);
    return kept_buffer(&out);
}
