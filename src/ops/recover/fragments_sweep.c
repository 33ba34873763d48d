/*
 * Finding the whole objects in text that no segment could use. Most are parts of a broken entry,
 * but an entry that lost its closing brackets also swallows the entries after it.
 */
#include "ops/recover/fragments_internal.h"

#include "json/token.h"

/* Whether the punctuation around an object would also suit an entry. */
static bool may_be_entry(const struct finder *finder, struct text object)
{
    const char *const next = json_skip_space(text_end(object), finder->end);
    const char before = finder_byte_before(finder, object.data);
    const char after = finder_byte_after(finder, next);
    const bool meets_hole = before == '\0' || after == '\0';
    if (before != ':')
        return meets_hole || byte_is_one_of(before, ",[}") || byte_is_one_of(after, ",]{ ");
    return after == ',' ? finder_byte_after(finder, next + 1) != '"' : after != '}';
}

/* Removes the fragments from `first` on that begin after `at`. */
static void inner_ones_drop(struct fragments *found, size_t first, const char *at)
{
    while (found->count > first && found->items[found->count - 1].span.data > at)
        found->value_count = found->items[--found->count].first;
}

static void object_note(struct finder *finder, struct text object)
{
    if (!may_be_entry(finder, object))
        return;
    finder->segment++;
    struct fragment *const fragment = finder_begin_fragment(finder, object.data);
    if (!fragment)
        return;
    fragment->proof = finder_is_aligned(finder, object.data) ? PROOF_DEPTH : PROOF_AGAINST;
    fragments_add_value(finder->found, object);
}

/* Reads from the brace at `start` until that closes or an error comes. Returns where to go on. */
static const char *objects_read(struct finder *finder, const char *start, const char *end)
{
    const char *begins[JSON_DEPTH_MAX + 1];
    const size_t first = finder->found->count;
    struct json_scanner scanner = {.watch = JSON_DEPTH_MAX};
    struct text rest = text_between(start, end);
    begins[0] = start;
    while (!finder->found->failed) {
        const enum json_event event = json_scanner_feed(&scanner, &rest);
        if (event == JSON_EVENT_MORE || event == JSON_EVENT_ERROR)
            break;
        if (event == JSON_EVENT_BEGIN) {
            begins[scanner.depth] = rest.data;
        } else if (*begins[scanner.depth] == '{') {
            inner_ones_drop(finder->found, first, begins[scanner.depth]);
            object_note(finder, text_between(begins[scanner.depth], rest.data));
            if (scanner.depth == 0)
                return rest.data;
        }
    }
    return finder_fault_origin(finder, start, rest.data);
}

void finder_sweep(struct finder *finder, const char *at, const char *end)
{
    while (at < end && !finder->found->failed)
        at = finder_starts_entry(finder, at) ? objects_read(finder, at, end) : at + 1;
}
