/*
 * Finding the fragments of a damaged object or array.
 *
 * Each segment is read by the JSON scanner until that fails (segment_read). Values that the damage
 * may have cut short are then dropped (segment_trim). A later segment is also checked for having
 * begun inside an entry (segment_assess). "Aligned" means indented as the entries of the first
 * segment are.
 */
#include "ops/recover/fragments_internal.h"

#include "json/scanner.h"
#include "json/token.h"
#include "json/value.h"

/*
 * An entry that never closes is read again, to find the entries that it swallowed. To keep the time
 * linear, all such rereading is limited to this many times the size of the text.
 */
#define REREAD_FACTOR 8

struct segment {
    struct json_scanner scanner;
    const char *start;
    const char *stop;
    const char *mark;  /* where the last member ended */
    const char *entry; /* where the entry that is still open began */
    size_t first_fragment;
    bool in_fragment;
    bool is_done; /* the outermost value closed at `stop` */
};

static void value_take_back(struct fragments *found)
{
    struct fragment *const fragment = &found->items[found->count - 1];
    const struct text value = found->values[--found->value_count];
    const char *const end =
        --fragment->count > 0 ? text_end(found->values[found->value_count - 1]) : value.data;
    fragment->span = text_between(fragment->span.data, end);
}

/*
 * Remembers the indent of the first entry, but only if the lines inside the entry are indented
 * further. Otherwise an indent says nothing about depth.
 */
static void indent_learn(struct finder *finder, struct text entry)
{
    const struct text indent = finder_indent_before(finder, entry.data);
    const char *const inside = line_next(entry.data, text_end(entry));
    if (inside == text_end(entry) || finder_indent_before(finder, inside).size > indent.size)
        finder->found->indent = indent;
}

static bool is_aligned(const struct finder *finder, const char *at)
{
    return finder->found->indent.size > 0 &&
           text_equal(finder_indent_before(finder, at), finder->found->indent);
}

static void member_begin(struct finder *finder, struct segment *segment, const char *at)
{
    const char *head = at;
    if (finder->entry_depth > 1) {
        const char *const comma = json_skip_space(segment->mark, at);
        head = *comma == ',' ? comma + 1 : segment->mark;
    }
    struct fragment *const fragment = finder_begin_fragment(finder, head);
    if (!fragment)
        return;
    struct text rest = fragment->head = fragment->span = text_between(head, at);
    fragment->key = finder->entry_depth > 1 ? json_token(&rest) : TEXT_NONE;
    fragment->is_array = *at == '[';
    fragment->is_opened = segment->in_fragment = true;
}

static void event_handle(struct finder *finder, struct segment *segment, enum json_event event,
                         const char *at)
{
    struct fragments *const found = finder->found;
    const unsigned depth = segment->scanner.depth;
    struct fragment *const fragment = segment->in_fragment ? &found->items[found->count - 1] : NULL;
    if (depth == finder->entry_depth && fragment && fragment->is_array) {
        const struct text value = text_between(segment->entry ? segment->entry : at, at);
        segment->entry = event == JSON_EVENT_BEGIN ? at : NULL;
        if (event == JSON_EVENT_END)
            fragments_add_value(found, value);
        if (event == JSON_EVENT_END && finder->segment == 0 && fragment->count == 1 &&
            !found->indent.data && *value.data == '{')
            indent_learn(finder, value);
    } else if (depth == finder->entry_depth - 1 && event == JSON_EVENT_BEGIN) {
        member_begin(finder, segment, at);
    } else if (depth == finder->entry_depth - 1 && fragment) {
        if (!fragment->is_array)
            fragments_add_value(found, text_between(text_end(fragment->head), at));
        fragment->span = text_between(fragment->span.data, at);
        fragment->is_closed = true;
        segment->in_fragment = false;
        segment->mark = at;
    }
    segment->is_done = depth == 0 && event == JSON_EVENT_END;
}

static void segment_read(struct finder *finder, struct segment *segment)
{
    struct text rest = text_between(segment->start, finder->end);
    segment->scanner.watch = finder->entry_depth + 1;
    while (!segment->is_done && !finder->found->failed) {
        const enum json_event event = json_scanner_feed(&segment->scanner, &rest);
        if (event == JSON_EVENT_MORE || event == JSON_EVENT_ERROR)
            break;
        event_handle(finder, segment, event, rest.data);
    }
    segment->stop = rest.data;
}

/*
 * Drops the last values of a segment if the damage right after them means that they may not be
 * whole, such as a number that may have lost digits.
 */
static void segment_trim(const struct finder *finder, const struct segment *segment)
{
    struct fragments *const found = finder->found;
    if (found->count == segment->first_fragment)
        return;
    struct fragment *const fragment = &found->items[found->count - 1];
    const struct text last =
        fragment->count > 0 ? found->values[found->value_count - 1] : TEXT_NONE;
    const bool is_cut = segment->stop == finder->end || *segment->stop == '\0';
    const bool meets_fault =
        !segment->is_done && last.data &&
        json_skip_space(text_end(fragment->span), segment->stop) == segment->stop;
    if (!fragment->is_array) {
        const bool is_doubtful = text_end(last) == segment->stop &&
                                 (json_type(last) == JSON_NUMBER || !is_cut) &&
                                 json_type(last) != JSON_OBJECT;
        if (!last.data || (meets_fault && is_doubtful)) {
            found->value_count = fragment->first;
            found->count--;
        }
        return;
    }
    if (!meets_fault || fragment->is_closed || json_type(last) == JSON_OBJECT ||
        (is_cut && json_type(last) != JSON_NUMBER))
        return;
    value_take_back(found);
    if (is_cut || *segment->stop != ':' || fragment->count == 0)
        return;
    /*
     * A colon follows, so that string was a key. Either it belongs to an entry that lost its
     * opening brace, or the previous entry closed too early and must be dropped too.
     */
    struct json_cursor previous = json_cursor(found->values[found->value_count - 1]);
    if (!json_next(&previous) || !text_equal(previous.key, last))
        value_take_back(found);
}

/* Whether a member's line is indented as those of the outermost object are. */
static bool member_is_aligned(const struct finder *finder, const struct fragment *fragment)
{
    const struct fragment *const first = finder->found->items;
    return finder->found->indent.size > 0 && fragment->key.data && first->segment == 0 &&
           finder_indent_before(finder, fragment->key.data).size > 0 &&
           text_equal(finder_indent_before(finder, fragment->key.data),
                      finder_indent_before(finder, first->key.data));
}

static bool segment_is_aligned(const struct finder *finder, const struct segment *segment)
{
    const struct fragments *const found = finder->found;
    const struct fragment *const fragment = &found->items[segment->first_fragment];
    if (fragment->key.data)
        return member_is_aligned(finder, fragment);
    /* The damage may have taken the first value's indent, so the second's counts too. */
    return (fragment->count > 0 && is_aligned(finder, found->values[fragment->first].data)) ||
           (fragment->count > 1 && is_aligned(finder, found->values[fragment->first + 1].data));
}

/* Sets the proof of a later segment's fragments, or drops them if they lie inside an entry. */
static void segment_assess(struct finder *finder, const struct segment *segment)
{
    struct fragments *const found = finder->found;
    if (found->count == segment->first_fragment)
        return;
    const struct fragment *const first = &found->items[segment->first_fragment];
    const char before = finder_byte_before(finder, segment->start);
    const char next = finder_byte_after(finder, segment->stop);
    const bool reaches_end = segment->is_done && (next == ' ' || next == '\0');
    const bool aligned = segment_is_aligned(finder, segment);
    const bool is_indented_otherwise =
        !aligned && found->indent.size > 0 && finder_indent_before(finder, segment->start).size > 0;
    const bool is_enclosed = (segment->is_done && byte_is_one_of(next, ",]}")) ||
                             (before != '\0' && !byte_is_one_of(before, ",]}")) ||
                             (first->count == 1 && !first->is_closed && next == '}');
    if (!reaches_end && !aligned && (is_enclosed || is_indented_otherwise)) {
        found->value_count = first->first;
        found->count = segment->first_fragment;
        return;
    }
    const bool is_proven = reaches_end || (aligned && !segment->is_done);
    for (size_t i = segment->first_fragment; i < found->count && is_proven; i++)
        found->items[i].proof = found->items[i].key.data ? PROOF_MEMBER : PROOF_DEPTH;
}

/*
 * Where to resume after a segment. An entry that lost its closing brackets swallows the entries
 * after it, so this goes back to the first line in it that is indented like an entry.
 */
static const char *segment_leave(struct finder *finder, const struct segment *segment)
{
    const char *const stop = finder_fault_origin(finder, segment->start, segment->stop);
    if (!segment->entry || !is_aligned(finder, segment->entry) ||
        finder->reread / REREAD_FACTOR > finder->text.size)
        return stop;
    const char *line = line_next(segment->entry, segment->stop);
    while (line < stop && finder_indent_before(finder, line).size > finder->found->indent.size)
        line = line_next(line, segment->stop);
    if (line >= stop || !is_aligned(finder, line) || !byte_is_one_of(*line, "{}"))
        return stop;
    finder->reread += (size_t)(stop - line);
    return line;
}

static bool starts_member(const struct finder *finder, const char *at)
{
    if (finder->entry_depth == 1 || *at != '"')
        return false;
    const char before = finder_byte_before(finder, at);
    return before == '\0' || byte_is_one_of(before, ",]}") ||
           finder_indent_before(finder, at).size > 0;
}

static void closing_note(struct finder *finder, const struct segment *segment)
{
    const struct text rest = text_between(segment->stop, finder->end);
    const size_t line_end = text_starts_with(rest, TEXT("\r\n")) ? 2
                            : text_starts_with(rest, TEXT("\n")) ? 1
                                                                 : 0;
    finder->found->closing = text_between(json_space_before(finder->text, segment->stop - 1).data,
                                          segment->stop + line_end);
}

/*
 * Reads a segment on the assumption that an entry or a member begins at `at`. Returns where to
 * resume.
 */
static const char *segment_resume(struct finder *finder, const char *at)
{
    const bool is_entry = *at == '{';
    finder->segment++;
    struct segment segment = {
        .scanner = {.depth = is_entry ? finder->entry_depth : 1,
                    .state = is_entry ? JSON_STATE_NEXT_ELEMENT : JSON_STATE_NEXT_KEY,
                    .is_object = {finder->entry_depth > 1}},
        .start = at,
        .mark = json_space_before(finder->text, at).data,
        .first_fragment = finder->found->count};
    segment.in_fragment = is_entry && finder_begin_fragment(finder, at);
    segment_read(finder, &segment);
    segment_trim(finder, &segment);
    segment_assess(finder, &segment);
    if (segment.is_done && !finder->is_stale && finder_byte_after(finder, segment.stop) == ' ')
        closing_note(finder, &segment);
    return segment_leave(finder, &segment);
}

const char *document_front(struct text text)
{
    for (const char *at = text.data; at < text_end(text) && !strchr("\",]}", *at); at++)
        if (*at == '{' || *at == '[')
            return at;
    return NULL;
}

void finder_read_document(struct finder *finder)
{
    struct fragments *const found = finder->found;
    const char *at = finder->text.data;
    const char *const opening = document_front(finder->text);
    if (opening && *opening == (finder->entry_depth > 1 ? '{' : '[')) {
        struct segment front = {.start = opening, .mark = opening + 1};
        segment_read(finder, &front);
        segment_trim(finder, &front);
        for (size_t i = 0; i < found->count; i++)
            found->items[i].proof = PROOF_MEMBER;
        found->front_is_whole = finder->is_stale = front.is_done;
        if (front.is_done)
            closing_note(finder, &front);
        at = segment_leave(finder, &front);
    }
    while (at < finder->end && !found->failed)
        at = finder_starts_entry(finder, at) || starts_member(finder, at)
                 ? segment_resume(finder, at)
                 : at + 1;
}
