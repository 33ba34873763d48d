/* Detecting a layout from the first gaps in a container, and writing tokens in a layout. */
#include "json/layout.h"

#include "base/utf8.h"
#include "json/layout_part.h"
#include "json/marks/index.h"
#include "json/marks/tokens.h"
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

static bool span_is_container(const struct json_index *index, const struct json_span *span)
{
    return json_type((struct text){index->text.data + span->begin, 1}) & (JSON_ARRAY | JSON_OBJECT);
}

/* Copies the keys and scalars as they are, and puts the punctuation between them. */
static void compact_indexed(struct buffer *out, const struct json_index *index,
                            const struct json_span *whole)
{
    if (!buffer_reserve(out, whole->end - whole->begin))
        return;
    const char *const text = index->text.data;
    const struct json_span *const spans = index->spans;
    char *to = out->data + out->size;
    for (const struct json_span *span = whole; span < spans + whole->after; span++) {
        if (span != whole && span != spans + span->parent + 1)
            *to++ = ',';
        if (span != whole && span->key_end > span->key) {
            to = mempcpy(to, text + span->key, span->key_end - span->key);
            *to++ = ':';
        }
        const bool is_container = span_is_container(index, span);
        if (is_container)
            *to++ = text[span->begin];
        else
            to = mempcpy(to, text + span->begin, span->end - span->begin);
        /* Closes the containers that end with this span. */
        for (const struct json_span *done = span; spans + done->after == span + 1;
             done = spans + done->parent) {
            if (done != span || is_container)
                *to++ = text[done->end - 1];
            if (done == whole)
                break;
        }
    }
    out->size = (size_t)(to - out->data);
}

void json_compact(struct buffer *out, struct text value)
{
    struct json_index *index = NULL;
    const struct json_span *const span = json_index_find(value, &index);
    if (span && json_is_usual(value)) {
        compact_indexed(out, index, span);
        return;
    }
    const char *const end = text_end(value), *usual_end = json_find_unusual(value);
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

/* ---- Rendering ---- */

enum {
    /* Most tokens and line starts are shorter, and a copy of a fixed size needs no call. */
    SHORT_COPY = 32,
    LINE_START_MAX = 8 * SHORT_COPY,
};

/* Like buffer_add, for a text of which `readable` bytes may be read. */
ALWAYS_INLINE void short_add(struct buffer *out, struct text text, size_t readable)
{
    if (text.size > SHORT_COPY || readable < SHORT_COPY ||
        out->capacity - out->size <= SHORT_COPY) {
        buffer_add(out, text);
        return;
    }
    const size_t size = out->size;
    memcpy(out->data + size, text.data, SHORT_COPY);
    out->size = size + text.size;
}

/* What a layout puts between tokens, each ready to be added with one copy. */
struct spacing {
    const struct json_layout *layout;
    char colon[SHORT_COPY];
    size_t colon_size;
    /* A comma, the line break, the margin, and the indents of `levels` levels. */
    char line[LINE_START_MAX];
    size_t comma_size;
    size_t break_size; /* with the margin */
    size_t indent_size;
    size_t levels;
};

static struct spacing spacing_of(const struct json_layout *layout)
{
    struct spacing spacing = {.layout = layout};
    spacing.colon_size = (size_t)(stpcpy(spacing.colon, layout->colon) - spacing.colon);
    char *const line = stpcpy(spacing.line, layout->newline[0] ? "," : layout->comma);
    spacing.comma_size = (size_t)(line - spacing.line);
    if (layout->newline[0]) {
        spacing.break_size = (size_t)(stpcpy(stpcpy(line, layout->newline), layout->margin) - line);
        spacing.indent_size = strlen(layout->indent);
    }
    return spacing;
}

/* As json_layout_separate, or without the comma as json_layout_break. */
ALWAYS_INLINE void line_add(struct buffer *out, struct spacing *spacing, bool has_comma,
                            size_t depth)
{
    const size_t margin_end = spacing->comma_size + spacing->break_size;
    const size_t end = margin_end + depth * spacing->indent_size;
    if (end > LINE_START_MAX) {
        (has_comma ? json_layout_separate : json_layout_break)(out, spacing->layout, depth);
        return;
    }
    for (; spacing->levels < depth; spacing->levels++)
        memcpy(spacing->line + margin_end + spacing->levels * spacing->indent_size,
               spacing->layout->indent, spacing->indent_size);
    const size_t begin = has_comma ? 0 : spacing->comma_size;
    short_add(out, (struct text){spacing->line + begin, end - begin}, LINE_START_MAX - begin);
}

/* The first \u, the only kind of escape that is ever made readable; or null. */
static const char *unit_escape_find(struct text value)
{
    return json_find_unusual(value) < text_end(value) ? json_find_unit_escape(value) : NULL;
}

void json_render_part(struct buffer *out, struct text value, const struct json_layout *layout,
                      struct json_place *place, size_t reach)
{
    const bool is_cut = reach < value.size - place->offset;
    value = (struct text){value.data + place->offset, is_cut ? reach : value.size - place->offset};
    if (!buffer_reserve(out, value.size))
        return;
    struct spacing spacing = spacing_of(layout);
    size_t depth = place->depth, done = 0;
    bool just_opened = place->just_opened;
    struct json_tokens tokens;
    json_tokens_begin(&tokens, value);
    for (size_t count; !out->failed && (count = json_tokens_find(&tokens)) > 0;) {
        /* The cut may have gone through the last token, which is left for the next part. */
        count -= is_cut && tokens.marker.done == value.size;
        done = tokens.marks[count];
        const bool respells = layout->spelling == JSON_SPELLING_ASCII ||
                              (layout->spelling == JSON_SPELLING_READABLE &&
                               unit_escape_find(json_tokens_text(&tokens)));
        for (size_t i = 0; i < count; i++) {
            const char first = json_tokens_first(&tokens, i);
            if (first == ',') {
                line_add(out, &spacing, true, depth);
                continue;
            }
            if (first == ':') {
                short_add(out, (struct text){spacing.colon, spacing.colon_size}, SHORT_COPY);
                continue;
            }
            const bool closes = first == '}' || first == ']';
            depth -= closes && depth > 0;
            if (closes != just_opened)
                line_add(out, &spacing, false, depth);
            just_opened = first == '{' || first == '[';
            depth += just_opened;
            struct text token = {value.data + tokens.marks[i], 1};
            if (!closes && !just_opened)
                token = json_tokens_at(&tokens, i);
            if (respells && first == '"')
                json_respell(out, token, layout->spelling);
            else
                short_add(out, token, (size_t)(text_end(value) - token.data));
        }
    }
    *place = (struct json_place){place->offset + (uint32_t)(is_cut ? done : value.size),
                                 depth & INT32_MAX, just_opened};
}

void json_render(struct buffer *out, struct text value, const struct json_layout *layout,
                 size_t depth)
{
    json_render_part(out, value, layout, &(struct json_place){.depth = depth & INT32_MAX},
                     SIZE_MAX);
}

/* How many bytes shorter a value gets when its printable characters are written as UTF-8. */
static size_t respelling_saves(struct text value)
{
    size_t saved = 0;
    for (const char *escape = unit_escape_find(value); escape;
         escape = json_find_unit_escape(value)) {
        value = text_between(escape, text_end(value));
        const int32_t point = json_string_next(&value);
        char bytes[4];
        if (point >= 0x80 && utf8_is_printable(point))
            saved += (size_t)(value.data - escape) - utf8_encode(point, bytes);
    }
    return saved;
}

/* As json_readable_size, but for what respelling saves. */
static size_t readable_size_indexed(const struct json_index *index, const struct json_span *whole,
                                    size_t depth)
{
    const struct json_span *const spans = index->spans;
    size_t size = 0;
    for (const struct json_span *span = whole; span < spans + whole->after; span++) {
        /* Its own line, its key with ": ", and its comma or its container's last line break. */
        if (span != whole)
            size +=
                1 + 2 * depth + (span->key_end > span->key ? span->key_end - span->key + 2 : 0) + 1;
        if (spans + span->after > span + 1) {
            size += 2 + 2 * depth++;
            continue;
        }
        size += span_is_container(index, span) ? 2 : span->end - span->begin;
        for (const struct json_span *done = span;
             done != whole && spans[done->parent].after == span->after; done = spans + done->parent)
            depth--;
    }
    return size;
}

size_t json_readable_size(struct text value, size_t depth)
{
    struct json_index *index = NULL;
    const struct json_span *const span = json_index_find(value, &index);
    if (span)
        return readable_size_indexed(index, span, depth) - respelling_saves(value);
    size_t size = 0, saved = 0;
    bool just_opened = false;
    struct json_tokens tokens;
    json_tokens_begin(&tokens, value);
    for (size_t count; (count = json_tokens_find(&tokens)) > 0;) {
        saved += respelling_saves(json_tokens_text(&tokens));
        for (size_t i = 0; i < count; i++) {
            const char first = json_tokens_first(&tokens, i);
            if (first == ',' || first == ':') {
                size += first == ',' ? 2 + 2 * depth : 2;
                continue;
            }
            const bool closes = first == '}' || first == ']';
            depth -= closes;
            if (closes != just_opened)
                size += 1 + 2 * depth;
            just_opened = first == '{' || first == '[';
            depth += just_opened;
            size += closes || just_opened ? 1 : json_tokens_at(&tokens, i).size;
        }
    }
    return size - saved;
}
