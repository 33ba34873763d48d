/* Detecting a layout from the first gaps in a container, and writing tokens in a layout. */
#include "json/layout.h"

#include "base/utf8.h"
#include "json/marks/index.h"
#include "json/token.h"
#include "json/unusual.h"
#include "json/value.h"

const struct json_layout JSON_LAYOUT_READABLE = {"\n", "  ", "",
                                                 ", ", ": ", JSON_SPELLING_READABLE};
const struct json_layout JSON_LAYOUT_INDENTED = {"\n", "  ", "", ", ", ": ", JSON_SPELLING_KEPT};
const struct json_layout JSON_LAYOUT_COMPACT = {"", "", "", ",", ":", JSON_SPELLING_KEPT};

/* Leaves the field alone if the text does not fit. */
static void field_set(char *field, size_t capacity, struct text text)
{
    if (text.size >= capacity)
        return;
    if (text.size > 0)
        memcpy(field, text.data, text.size);
    field[text.size] = '\0';
}

/* What follows the last line break in `space`, or TEXT_NONE if there is none. */
static struct text after_break(struct text space)
{
    for (size_t i = space.size; i-- > 0;)
        if (space.data[i] == '\n' || space.data[i] == '\r')
            return text_between(space.data + i + 1, text_end(space));
    return TEXT_NONE;
}

static void detect_lines(struct json_layout *layout, struct text container, struct text first_gap)
{
    const struct text before = text_between(first_gap.data, after_break(first_gap).data);
    field_set(layout->newline, sizeof layout->newline,
              text_ends_with(before, TEXT("\r\n")) ? TEXT("\r\n")
                                                   : (struct text){text_end(before) - 1, 1});
    const struct text margin = after_break(json_space_before(container, text_end(container) - 1));
    struct text indent = after_break(first_gap);
    if (text_starts_with(indent, margin))
        indent = text_between(indent.data + margin.size, text_end(indent));
    field_set(layout->margin, sizeof layout->margin, margin);
    field_set(layout->indent, sizeof layout->indent, indent);
}

struct json_layout json_layout_detect(struct text container, const struct json_layout *fallback)
{
    struct json_layout layout = *fallback;
    if (!(json_type(container) & (JSON_ARRAY | JSON_OBJECT)) || container.size < 3)
        return layout;
    const char *const end = text_end(container);
    const struct text first_gap =
        text_between(container.data + 1, json_skip_space(container.data + 1, end));
    if (text_end(first_gap) >= end - 1)
        return layout;
    if (after_break(first_gap).data)
        detect_lines(&layout, container, first_gap);
    else
        layout.newline[0] = '\0';

    bool has_colon = false, has_comma = layout.newline[0] != '\0';
    const char *previous = container.data;
    for (struct text rest = container, token;
         !(has_colon && has_comma) && (token = json_token(&rest)).size > 0; previous = rest.data) {
        const struct text spaced = text_between(previous, json_skip_space(rest.data, end));
        if (after_break(spaced).data)
            continue;
        if (token.data[0] == ':' && !has_colon) {
            field_set(layout.colon, sizeof layout.colon, spaced);
            if (!has_comma)
                field_set(layout.comma, sizeof layout.comma,
                          spaced.size > 1 ? TEXT(", ") : TEXT(","));
            has_colon = true;
        } else if (token.data[0] == ',' && !has_comma) {
            field_set(layout.comma, sizeof layout.comma, spaced);
            has_comma = true;
        }
    }
    return layout;
}

struct json_layout json_layout_inner(const struct json_layout *layout)
{
    struct json_layout inner = *layout;
    const size_t used = strlen(inner.margin);
    field_set(inner.margin + used, sizeof inner.margin - used, text_of(layout->indent));
    return inner;
}

void json_layout_break(struct buffer *out, const struct json_layout *layout, size_t depth)
{
    if (!layout->newline[0])
        return;
    buffer_add_string(out, layout->newline);
    buffer_add_string(out, layout->margin);
    const struct text indent = text_of(layout->indent);
    for (size_t i = 0; i < depth; i++)
        buffer_add(out, indent);
}

void json_layout_separate(struct buffer *out, const struct json_layout *layout, size_t depth)
{
    buffer_add_string(out, layout->newline[0] ? "," : layout->comma);
    json_layout_break(out, layout, depth);
}

static bool is_ascii(struct text text)
{
    size_t i = 0;
    for (uint64_t word = 0; text.size - i >= sizeof word; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            return false;
    }
    while (i < text.size && (uint8_t)text.data[i] < 0x80)
        i++;
    return i == text.size;
}

bool json_spelling_detect(struct text text, enum json_spelling *spelling)
{
    text = json_root(text);
    if (!is_ascii(text)) {
        *spelling = JSON_SPELLING_KEPT;
        return true;
    }
    for (const char *escape; text.size > 0 && (escape = memchr(text.data, '\\', text.size));) {
        text = text_between(escape, text_end(text));
        const int32_t point = json_string_next(&text);
        if (point >= 0x80 && utf8_is_printable(point)) {
            *spelling = JSON_SPELLING_ASCII;
            return true;
        }
    }
    return false;
}

/* Copies all but the white space of a text that has no string. Returns the copy's end. */
static char *gap_copy(char *to, const char *at, const char *end)
{
    for (; at < end; at++) {
        *to = *at;
        to += *at > ' ';
    }
    return to;
}

/*
 * Copies the keys and scalars as they are. The index tells where they end, which is the dear part.
 */
static void compact_indexed(struct buffer *out, const struct json_index *index,
                            const struct json_span *whole)
{
    if (!buffer_reserve(out, whole->end - whole->begin))
        return;
    const char *const text = index->text.data;
    char *to = out->data + out->size;
    uint32_t done = whole->begin;
    for (const struct json_span *span = whole; span < index->spans + whole->after; span++) {
        if (span != whole) {
            to = gap_copy(to, text + done, text + span->key);
            to = mempcpy(to, text + span->key, span->key_end - span->key);
            done = span->key_end;
        }
        if (text[span->begin] == '{' || text[span->begin] == '[')
            continue;
        to = gap_copy(to, text + done, text + span->begin);
        to = mempcpy(to, text + span->begin, span->end - span->begin);
        done = span->end;
    }
    out->size = (size_t)(gap_copy(to, text + done, text + whole->end) - out->data);
}

void json_compact(struct buffer *out, struct text value)
{
    const char *const end = text_end(value), *usual_end = json_find_unusual(value);
    const struct json_index *index = NULL;
    const struct json_span *const span = usual_end == end ? json_index_find(value, &index) : NULL;
    if (span) {
        compact_indexed(out, index, span);
        return;
    }
    CLEANUP(buffer_release) struct buffer scratch = {0};
    /* Tokens that stay as they are, and have no space between them, are added together. */
    struct text run = {value.data, 0};
    for (struct text token; (token = json_token(&value)).size > 0;) {
        if (usual_end <= token.data)
            usual_end = json_find_unusual(text_between(token.data, end));
        const bool is_respelled = token.data[0] == '"' && text_end(token) > usual_end &&
                                  memchr(token.data, '\\', token.size);
        if (!is_respelled && token.data == text_end(run)) {
            run.size += token.size;
            continue;
        }
        buffer_add(out, run);
        run = is_respelled ? (struct text){text_end(token), 0} : token;
        if (is_respelled)
            json_quote(out, json_string(token, &scratch));
    }
    buffer_add(out, run);
    out->failed |= scratch.failed;
}

/* A line break, with the indents of as many levels as fit, so that adding one is one copy. */
struct line_start {
    char bytes[256];
    size_t margin; /* the size without any indent */
    size_t indent;
    size_t levels;
};

static void line_start_add(struct buffer *out, struct line_start *start,
                           const struct json_layout *layout, size_t depth)
{
    if (!layout->newline[0])
        return;
    if (start->margin == 0) {
        start->margin =
            (size_t)(stpcpy(stpcpy(start->bytes, layout->newline), layout->margin) - start->bytes);
        start->indent = strlen(layout->indent);
    }
    const size_t size = start->margin + depth * start->indent;
    if (size > sizeof start->bytes) {
        json_layout_break(out, layout, depth);
        return;
    }
    for (; start->levels < depth; start->levels++)
        memcpy(start->bytes + start->margin + start->levels * start->indent, layout->indent,
               start->indent);
    buffer_add(out, (struct text){start->bytes, size});
}

void json_render(struct buffer *out, struct text value, const struct json_layout *layout,
                 size_t depth)
{
    const struct text colon = text_of(layout->colon);
    const struct text comma = layout->newline[0] ? TEXT(",") : text_of(layout->comma);
    /* Only an escape of this kind is ever made readable. */
    const bool respells =
        layout->spelling == JSON_SPELLING_ASCII ||
        (layout->spelling == JSON_SPELLING_READABLE && json_find_unit_escape(value));
    struct line_start start = {0};
    bool just_opened = false;
    buffer_reserve(out, value.size);
    for (struct text token; (token = json_token(&value)).size > 0;) {
        const char first = token.data[0];
        const bool closes = first == '}' || first == ']';
        if (closes && depth > 0)
            depth--;
        if (closes != just_opened)
            line_start_add(out, &start, layout, depth);
        just_opened = first == '{' || first == '[';
        depth += just_opened;
        if (first == '"' && respells)
            json_respell(out, token, layout->spelling);
        else
            buffer_add(out, first == ',' ? comma : first == ':' ? colon : token);
        if (first == ',')
            line_start_add(out, &start, layout, depth);
    }
}
