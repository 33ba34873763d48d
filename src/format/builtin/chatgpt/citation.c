#include "format/builtin/chatgpt/citation.h"

#include "base/simd.h"
#include "format/transcript/transcript.h"
#include "json/strict.h"
#include "json/string.h"

/* A reference is OPEN, its type, arguments that each follow a SEPARATOR, and CLOSE. */
#define OPEN "\ue200"
#define SEPARATOR "\ue202"

enum sign {
    SIGN_OPEN,
    SIGN_CLOSE,
    SIGN_SEPARATOR,
    SIGN_COUNT = 5, /* the other two surround cited words, which stay */
};

enum {
    SIGN_SIZE = 3,
    OLD_MARK_MAX = 200,
    REFERENCES_AHEAD = 16, /* the message lists its references in the order of the text */
};

/* SIGN_COUNT or more if there is none. */
static unsigned sign_at(const char *at, const char *end)
{
    return end - at >= SIGN_SIZE && at[0] == '\xee' && at[1] == '\x88' ? (uint8_t)at[2] - 0x80U
                                                                       : SIGN_COUNT;
}

/* A sign that is no part of a whole reference is a mark by itself. */
static struct text reference_at(const char *begin, const char *end)
{
    for (const char *at = begin + SIGN_SIZE; sign_at(begin, end) == SIGN_OPEN && at < end; at++) {
        const unsigned sign = sign_at(at, end);
        if (sign == SIGN_CLOSE)
            return text_between(begin, at + SIGN_SIZE);
        if (sign < SIGN_COUNT && sign != SIGN_SEPARATOR)
            break;
    }
    return (struct text){begin, SIGN_SIZE};
}

/* The brackets alone are ordinary punctuation in Chinese and Japanese. */
static struct text old_mark_at(const char *begin, const char *end)
{
    const struct text near =
        text_between(begin, end - begin > OLD_MARK_MAX ? begin + OLD_MARK_MAX : end);
    const char *const close =
        text_starts_with(near, TEXT("【")) ? text_find(near, TEXT("】")) : NULL;
    return close && text_find(text_between(begin, close), TEXT("†"))
               ? text_between(begin, close + SIGN_SIZE)
               : TEXT_NONE;
}

/* The next byte that could begin a sign or an old mark, or `end`. */
static const char *lead_find(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(simd_bytes); at += sizeof(simd_bytes)) {
        const simd_bytes bytes = simd_load(at);
        const unsigned found = simd_bits((simd_bytes)((bytes == 0xee) | (bytes == 0xe3)));
        if (found)
            return at + __builtin_ctz(found);
    }
    while (at < end && *at != '\xee' && *at != '\xe3')
        at++;
    return at;
}

static struct text find_mark(struct mark_scan *scan)
{
    const char *const end = text_end(scan->rest);
    for (const char *at = scan->rest.data; (at = lead_find(at, end)) < end; at++) {
        if (sign_at(at, end) < SIGN_COUNT)
            return reference_at(at, end);
        const struct text old = *at == '\xe3' ? old_mark_at(at, end) : TEXT_NONE;
        if (old.data)
            return old;
    }
    return TEXT_NONE;
}

static struct text take_argument(struct text *rest)
{
    const char *const end = text_end(*rest), *const separator = text_find(*rest, TEXT(SEPARATOR));
    const struct text argument = text_between(rest->data, separator ? separator : end);
    *rest = text_between(separator ? separator + SIGN_SIZE : end, end);
    return argument;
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

static struct text find_reference(struct mark_scan *scan, struct text mark)
{
    if (scan->count == 0)
        scan->references = json_cursor(json_get(scan->message, "metadata.content_references"));
    struct json_cursor ahead = scan->references;
    for (size_t i = 0; i < REFERENCES_AHEAD && json_next(&ahead); i++) {
        if (json_string_is(json_get(ahead.value, "matched_text"), mark)) {
            scan->references = ahead;
            return ahead.value;
        }
    }
    return TEXT_NONE;
}

/* "alt" is the Markdown that ChatGPT itself copies in place of the mark. False if nothing is. */
static bool add_source(struct buffer *out, struct text reference)
{
    const size_t start = out->size;
    json_decode(out, json_get(reference, "alt"));
    CLEANUP(buffer_release) struct buffer title = {0}, address = {0};
    json_decode(&title, json_get(reference, "title"));
    json_decode(&address, json_get(reference, "url"));
    out->failed |= title.failed || address.failed;
    if (out->size == start && markup_is_web_address(buffer_text(&address))) {
        buffer_add(out, TEXT(" ("));
        markup_add_link(out, buffer_text(&title), buffer_text(&address));
        buffer_add_byte(out, ')');
    }
    return out->size > start;
}

static void show_mark(struct mark_scan *scan, struct text mark, struct buffer *out)
{
    const struct text reference = find_reference(scan, mark);
    if (mark.size == SIGN_SIZE)
        return;
    struct text rest = {mark.data + SIGN_SIZE, mark.size - 2 * (size_t)SIGN_SIZE};
    const struct text type = take_argument(&rest), first = take_argument(&rest);
    if (!text_starts_with(mark, TEXT(OPEN)) || text_ends_with(type, TEXT("cite"))) {
        add_source(out, reference);
        return;
    }
    const bool is_link = text_equal(type, TEXT("url")) || text_equal(type, TEXT("link_title"));
    if (text_ends_with(type, TEXT("entity")))
        add_entity_name(out, first);
    else if (is_link && (markup_is_web_address(rest) || !reference.data))
        markup_add_link(out, first, rest);
    else if (!add_source(out, reference) && !scan->is_full)
        markup_add_note(out, part_label(PART_OTHER), is_link ? first : type);
    if (scan->is_full && !is_link) {
        buffer_add(out, text_ends_with(type, TEXT("entity")) ? TEXT(" ") : TEXT_NONE);
        markup_add_note(out, "mark", first);
    }
}

const struct markup CITATION_MARKUP = {find_mark, show_mark, NULL};
