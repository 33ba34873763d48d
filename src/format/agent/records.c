#include "format/agent/records.h"

#include "base/utf8.h"
#include "json/string.h"
#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    PROMPT_TITLE_MAX = 200 /* bytes */
};

void records_release(struct records *records)
{
    free(records->items);
    *records = (struct records){0};
}

static void add(struct records *records, struct text record)
{
    if (!records->failed)
        records->failed = !ARRAY_APPEND(records->items, records->count, records->capacity, record);
}

struct records records_of_entry(struct text entry)
{
    struct records records = {.list = json_get(entry, "records")};
    for (struct json_cursor at = json_cursor(records.list); !at.is_object && json_next(&at);)
        add(&records, at.value);
    return records;
}

struct records records_of_lines(const struct lines *lines)
{
    struct records records = {.failed = lines->failed};
    for (size_t i = 0; i < lines->count; i++)
        add(&records, lines->items[i].record);
    return records;
}

void record_pick(struct text object, const struct pick *picks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *picks[i].value = TEXT_NONE;
    size_t found = 0;
    for (struct json_cursor at = json_cursor(object);
         found < count && at.is_object && json_next(&at);) {
        const struct text key = json_string_inside(at.key);
        for (size_t i = 0; i < count; i++) {
            if (key.size == picks[i].key.size && !picks[i].value->data &&
                text_equal(key, picks[i].key)) {
                *picks[i].value = at.value;
                found++;
            }
        }
    }
}

struct text record_next_string(struct text *rest)
{
    while (rest->size > 0) {
        const struct text token = json_token(rest);
        const char *const next = json_skip_space(rest->data, text_end(*rest));
        if (json_type(token) == JSON_STRING && (next == text_end(*rest) || *next != ':'))
            return token;
    }
    return TEXT_NONE;
}

struct text content_first_text(struct text content)
{
    if (json_type(content) == JSON_STRING)
        return content;
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text text = json_get(at.value, "text");
        if (json_type(text) == JSON_STRING)
            return text;
    }
    return TEXT_NONE;
}

bool summary_set_prompt(struct summary *summary, struct text prompt)
{
    if (json_type(prompt) != JSON_STRING)
        return false;
    CLEANUP(buffer_release) struct buffer title = {0};
    bool is_after_space = false;
    for (struct text rest = json_string_inside(prompt);
         rest.size > 0 && title.size < PROMPT_TITLE_MAX && !title.failed;) {
        const int32_t point = json_string_next(&rest);
        if (point > ' ') {
            if (is_after_space && title.size > 0)
                buffer_add_byte(&title, ' ');
            utf8_add(&title, point);
        }
        is_after_space = point <= ' ';
    }
    summary->title.failed |= title.failed;
    if (title.size > 0)
        summary_set(&summary->title, buffer_text(&title));
    return title.size > 0;
}
