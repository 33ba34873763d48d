#include "support/variation.h"

#include "json/string.h"
#include "json/value.h"

const struct variation VARIATIONS[] = {
    {"BOM, CRLF and tabs", "\xef\xbb\xbf", "\r\n", "\r\n", "\t", false, false},
    {"CR, and no final line end", "", "\r", "", "    ", false, false},
    {"one line among blank ones", "\n \n", "\n\n", " \n\n", NULL, false, false},
    {"escapes", "", "\n", "\n", "  ", true, false},
    {"key order", "", "\n", "\n", "  ", false, true},
};
const size_t VARIATION_COUNT = COUNT_OF(VARIATIONS);

static void scalar_add(struct buffer *out, const struct variation *variation, struct text value)
{
    if (!variation->escapes || json_type(value) != JSON_STRING) {
        buffer_add(out, value);
        return;
    }
    buffer_add_byte(out, '"');
    for (struct text inside = json_string_inside(value); inside.size > 0;) {
        const char *const at = inside.data;
        const unsigned point = (unsigned)json_string_next(&inside);
        if (point > 0xffff)
            buffer_printf(out, "\\u%04X\\u%04X", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
        else if (point > 0x7f || point == 'e')
            buffer_printf(out, "\\u%04X", point);
        else
            buffer_add(out, point == '/' ? TEXT("\\/") : text_between(at, inside.data));
    }
    buffer_add_byte(out, '"');
}

static void break_add(struct buffer *out, const struct variation *variation, size_t depth)
{
    buffer_add_string(out, variation->indent ? variation->newline : "");
    for (size_t i = 0; variation->indent && i < depth; i++)
        buffer_add_string(out, variation->indent);
}

/* NOLINTNEXTLINE(misc-no-recursion): the samples are shallow. */
static void value_add(struct buffer *out, const struct variation *variation, struct text value,
                      size_t depth)
{
    if (!(json_type(value) & (JSON_ARRAY | JSON_OBJECT))) {
        scalar_add(out, variation, value);
        return;
    }
    const size_t count = json_count(value);
    buffer_add_byte(out, value.data[0]);
    for (size_t i = 0; i < count; i++) {
        struct json_cursor at = json_cursor(value);
        for (size_t left = at.is_object && variation->reverses ? count - i : i + 1; left-- > 0;)
            assert_true(json_next(&at));
        buffer_add_string(out, i > 0 ? "," : "");
        break_add(out, variation, depth + 1);
        if (at.is_object) {
            scalar_add(out, variation, at.key);
            buffer_add_string(out, variation->indent ? " : " : ":");
        }
        value_add(out, variation, at.value, depth + 1);
    }
    break_add(out, variation, depth);
    buffer_add_byte(out, text_end(value)[-1]);
}

struct text variation_apply(const struct variation *variation, struct text text, bool is_lines)
{
    struct variation form = *variation;
    form.indent = is_lines ? NULL : form.indent;
    struct buffer out = {0};
    buffer_add_string(&out, form.prefix);
    for (text = json_root(text); text.size > 0;) {
        const char *const line_end = is_lines ? text_find(text, TEXT("\n")) : NULL;
        const char *const end = line_end ? line_end : text_end(text);
        value_add(&out, &form, text_between(text.data, end), 0);
        buffer_add_string(&out, line_end ? form.newline : form.suffix);
        text = text_between(end + (line_end != NULL), text_end(text));
    }
    return kept_buffer(&out);
}

static const char *place_after(struct text front)
{
    size_t line = 1, column = 1;
    for (size_t i = 0; i < front.size; i++) {
        column += ((uint8_t)front.data[i] & 0xc0) != 0x80;
        if (front.data[i] == '\n') {
            line++;
            column = 1;
        }
    }
    return kept_printf(":%zu:%zu: ", line, column);
}

/* The fault is at the start of `faulty`, which follows `front` and then `harmless`. */
static struct near_miss miss_make(struct text front, const char *harmless, const char *faulty,
                                  const char *cause)
{
    const char *const before = kept_printf("%.*s%s", (int)front.size, front.data, harmless);
    return (struct near_miss){text_of(kept_printf("%s%s", before, faulty)), cause,
                              place_after(text_of(before))};
}

void near_misses_make(struct text text, struct near_miss misses[NEAR_MISS_COUNT])
{
    const char *const last = memrchr(text.data, '}', text.size);
    assert_non_null(last);
    const struct text front = text_between(text.data, last);
    const char *const back = kept_printf("%.*s", (int)(text_end(text) - last), last);
    struct buffer wide = {0};
    buffer_add(&wide, TEXT("\xff\xfe"));
    for (size_t i = 0; i < text.size; i++)
        buffer_add(&wide, (struct text){(char[]){text.data[i], 0}, 2});

    misses[0] = miss_make(front, ",", back, "a trailing comma");
    misses[1] = miss_make(front, " ", kept_printf("// why\n%s", back), "a comment");
    misses[2] = miss_make(front, ", \"n\": ", kept_printf("NaN%s", back), "NaN");
    misses[3] = miss_make(front, ", ", kept_printf("“n”: 1%s", back), "a curly quote");
    misses[4] = miss_make(front, ", \"n\": \"half", "", "cut off");
    misses[5] = miss_make(
        TEXT(""), "", kept_printf("```json\n%.*s\n```\n", (int)text.size, text.data), "code fence");
    misses[6] = (struct near_miss){kept_buffer(&wide), "UTF-16", ":1:1: "};
}
