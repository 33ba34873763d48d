/* The entry points of fragments.h, and the helpers that its two readers share. */
#include "ops/recover/fragments_internal.h"

#include "base/utf8.h"
#include "json/run.h"
#include <stdlib.h>

void fragments_release(struct fragments *found)
{
    free(found->items);
    free(found->values);
    *found = (struct fragments){0};
}

static struct finder finder_start(struct fragments *found, struct text text)
{
    const struct text bom = TEXT(UTF8_BOM);
    found->bom = (struct text){text.data, text_starts_with(text, bom) ? bom.size : 0};
    const struct text body = text_between(text_end(found->bom), text_end(text));
    return (struct finder){.found = found,
                           .text = body,
                           .end = text_end(body),
                           .checked = body.data,
                           .nesting = {.at = body.data, .is_unsure = true}};
}

void fragments_find(struct fragments *found, struct text text, enum shape shape)
{
    struct finder finder = finder_start(found, text);
    finder.entry_depth = shape == SHAPE_OBJECT ? 2 : 1;
    if (shape == SHAPE_LINES)
        finder_read_lines(&finder);
    else
        finder_read_document(&finder);
}

bool fragments_find_lone(struct fragments *found, struct text text)
{
    struct finder finder = finder_start(found, text);
    const char *const begin = json_skip_space(finder.text.data, finder.end), *end = NULL;
    if (begin == finder.end || *begin != '{' || !value_read(begin, finder.end, &end))
        return false;
    const char *const next = json_skip_space(end, finder.end);
    if (finder_byte_after(&finder, next) == ',' && finder_byte_after(&finder, next + 1) == '{')
        return false;
    struct fragment *const fragment = finder_begin_fragment(&finder, begin);
    if (!fragment)
        return true;
    fragment->proof = PROOF_MEMBER;
    fragments_add_value(found, text_between(begin, end));
    found->closing = text_between(end - 1, next);
    found->front_is_whole = true;
    return true;
}

enum shape fragments_guess_shape(struct text text)
{
    const struct finder finder = finder_start(&(struct fragments){0}, text);
    const char *const front = document_front(finder.text);
    if (front ? *front == '[' : finder_byte_before(&finder, finder.end) == ']')
        return SHAPE_ARRAY;
    return finder_sees_lines(&finder, front) ? SHAPE_LINES : SHAPE_OBJECT;
}

/* ---- Helpers for both readers: looking around a position, and recording values ---- */

bool byte_is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

const char *line_next(const char *at, const char *end)
{
    const char *const newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? json_skip_space(newline, end) : end;
}

char finder_byte_before(const struct finder *finder, const char *at)
{
    const char *const begin = json_space_before(finder->text, at).data;
    return begin > finder->text.data ? begin[-1] : '\n';
}

char finder_byte_after(const struct finder *finder, const char *at)
{
    at = json_skip_space(at, finder->end);
    return at < finder->end ? *at : ' ';
}

struct text finder_indent_before(const struct finder *finder, const char *at)
{
    const struct text space = json_space_before(finder->text, at);
    const char *begin = memrchr(space.data, '\n', space.size);
    if (begin && begin > space.data && begin[-1] == '\r')
        begin--;
    return text_between(begin ? begin : at, at);
}

bool finder_is_aligned(const struct finder *finder, const char *at)
{
    return finder->found->indent.size > 0 &&
           text_equal(finder_indent_before(finder, at), finder->found->indent);
}

bool value_read(const char *at, const char *end, const char **stop)
{
    struct json_scanner scanner = {.watch = 1};
    struct text rest = text_between(at, end);
    enum json_event event = JSON_EVENT_BEGIN;
    while (event == JSON_EVENT_BEGIN)
        event = json_scanner_feed(&scanner, &rest);
    *stop = rest.data;
    return event == JSON_EVENT_END;
}

bool finder_starts_entry(const struct finder *finder, const char *at)
{
    return *at == '{' && finder_byte_after(finder, at + 1) == '"';
}

const char *finder_fault_origin(const struct finder *finder, const char *start, const char *stop)
{
    if (stop > start + 1 && stop < finder->end && *stop != '\0' && stop[-1] == '"') {
        const char *const before = json_space_before(finder->text, stop - 1).data - 1;
        return before > start ? before : stop;
    }
    const char *const last = json_space_before(finder->text, stop).data;
    if (last > start + 1 && last[-1] == '{' && stop < finder->end &&
        byte_is_one_of(*stop, "\r\n\t"))
        return last - 1;
    return stop > start ? stop : start + 1;
}

struct fragment *finder_begin_fragment(struct finder *finder, const char *at)
{
    struct fragments *const found = finder->found;
    if (!ARRAY_RESERVE(found->items, found->capacity, found->count + 1)) {
        found->failed = true;
        return NULL;
    }
    if (at > finder->checked) {
        finder->after_hole |= memchr(finder->checked, 0, (size_t)(at - finder->checked)) != NULL;
        finder->checked = at;
    }
    found->items[found->count] = (struct fragment){.span = {at, 0},
                                                   .first = found->value_count,
                                                   .segment = finder->segment,
                                                   .proof = PROOF_NONE,
                                                   .is_array = true,
                                                   .is_stale = finder->is_stale,
                                                   .after_hole = finder->after_hole};
    return &found->items[found->count++];
}

void fragments_add_value(struct fragments *found, struct text value)
{
    if (!ARRAY_APPEND(found->values, found->value_count, found->value_capacity, value)) {
        found->failed = true;
        return;
    }
    struct fragment *const fragment = &found->items[found->count - 1];
    fragment->span = text_between(fragment->span.data, text_end(value));
    fragment->count++;
}
