#include "format/directory/revision.h"

#include "base/utf8.h"
#include "json/marks/index.h"
#include "json/scanner.h"
#include "json/value.h"

#include <stdlib.h>

/* An entry and its list of records stand around each record. */
enum {
    RECORD_MARGIN = 2
};

struct text line_parse(struct text bytes)
{
    struct json_scanner scanner = {.margin = RECORD_MARGIN};
    struct text rest = bytes;
    const bool is_valid =
        json_scanner_feed(&scanner, &rest) == JSON_EVENT_MORE && json_scanner_is_complete(&scanner);
    const struct text value = is_valid && !utf8_find_invalid(bytes) ? json_root(bytes) : TEXT_NONE;
    return json_type(value) == JSON_STRING ? TEXT_NONE : value;
}

struct text line_parse_indexed(struct text bytes, struct json_index *index)
{
    const struct text value = json_root(bytes);
    if (json_index_open_front(index, value, RECORD_MARGIN) != JSON_FRONT_VALID ||
        index->text.size < value.size)
        return line_parse(bytes);
    return utf8_find_invalid(value) ? TEXT_NONE : value;
}

void lines_release(struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].owned);
    free(lines->items);
    *lines = (struct lines){0};
}

void lines_add(struct lines *lines, struct text bytes, size_t origin)
{
    if (!lines->failed && !ARRAY_APPEND(lines->items, lines->count, lines->capacity,
                                        (struct line){bytes, line_parse(bytes), origin, NULL}))
        lines->failed = true;
}

void lines_append(struct lines *lines, const struct buffer *bytes)
{
    lines_add(lines, TEXT(""), ORIGIN_NONE);
    lines_replace(lines, lines->count - 1, bytes);
}

void lines_replace(struct lines *lines, size_t index, const struct buffer *bytes)
{
    char *const copy = lines->failed || bytes->failed ? NULL : text_copy(buffer_text(bytes));
    if (!copy) {
        lines->failed = true;
        return;
    }
    struct line *const line = &lines->items[index];
    const struct text text = {copy, bytes->size};
    free(line->owned);
    *line = (struct line){text, line_parse(text), line->origin, copy};
}
