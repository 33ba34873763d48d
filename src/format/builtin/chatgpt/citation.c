#include "format/builtin/chatgpt/citation.h"

#include "json/strict.h"
#include "json/string.h"
#include "json/value.h"

enum mark {
    MARK_OPEN,
    MARK_CLOSE,
    MARK_SEPARATOR,
    MARK_COUNT = 5, /* the other two surround cited words, which stay */
    MARK_NONE,
};

/* Takes the text before the next mark, and that mark. */
static enum mark take_to_mark(struct text *text, struct text *before)
{
    const char *const end = text_end(*text);
    for (const char *at = text->data; (at = text_find(text_between(at, end), TEXT("\xee\x88")));
         at += 2) {
        const unsigned mark = end - at > 2 ? (uint8_t)at[2] - 0x80U : MARK_NONE;
        if (mark < MARK_COUNT) {
            *before = text_between(text->data, at);
            *text = text_between(at + 3, end);
            return (enum mark)mark;
        }
    }
    *before = *text;
    *text = text_between(end, end);
    return MARK_NONE;
}

/* An entity stands for a word of the sentence: ["city", "Paris", ...]. */
static void add_entity_name(struct buffer *out, struct text payload)
{
    if (json_check(payload, &(struct error){0}) < 0)
        return;
    struct json_cursor at = json_cursor(json_root(payload));
    for (size_t index = 0; json_next(&at); index++)
        if (index == 1)
            json_decode(out, at.value);
}

/* Takes what follows an opening mark, unless it is never closed. */
static void take_reference(struct text *text, struct buffer *out)
{
    struct text rest = *text, type = TEXT_NONE, payload = TEXT_NONE;
    enum mark mark = take_to_mark(&rest, &type);
    while (mark == MARK_SEPARATOR)
        mark = take_to_mark(&rest, &payload);
    if (mark != MARK_CLOSE)
        return;
    *text = rest;
    if (text_equal(type, TEXT("entity")))
        add_entity_name(out, payload);
}

void citation_strip(struct buffer *out, struct text text)
{
    while (text.size > 0) {
        struct text plain = TEXT_NONE;
        const enum mark mark = take_to_mark(&text, &plain);
        buffer_add(out, plain);
        if (mark == MARK_OPEN)
            take_reference(&text, out);
    }
}
