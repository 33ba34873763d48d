/*
 * Finding the fragments of a damaged object or array.
 *
 * Each segment is read by the JSON scanner until that fails (segment_read). Values that the damage
 * may have cut short are then dropped (segment_trim). A later segment is also checked for having
 * begun inside an entry (segment_assess). Text that yields no fragment is searched for whole
 * objects (finder_sweep). "Aligned" means indented as the entries of the first segment are.
 */
#include "ops/recover/fragments_internal.h"

#include "json/scanner.h"
#include "json/token.h"
#include "json/value.h"

#include <assert.h>

/*
 * An entry that never closes is read again, to find the entries that it swallowed. To keep the time
 * linear, all such rereading is limited to this many times the size of the text.
 */
#define REREAD_FACTOR 8

struct segment {
    struct json_scanner scanner;
    const char *start;
    const char *stop;
    const char *mark;   /* where the last member ended */
    const char *entry;  /* where the entry that is still open began */
    const char *member; /* a key that was read as an element, since an array lost its end */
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

/* Whether a member's value is followed by what only an array's element can be followed by. */
static bool lost_its_bracket(const struct finder *finder, const struct segment *segment,
                             struct text value)
{
    const char *const next = json_skip_space(text_end(value), segment->stop);
    if (segment->is_done || segment->stop == finder->end)
        return false;
    return next == segment->stop ? *next == ']'
                                 : *next == ',' && *segment->stop == '{' &&
                                       json_skip_space(next + 1, segment->stop) == segment->stop;
}

/* How far into a broken entry its keys are looked for. */
#define KEYS_REACH 200

/* Whether the text from `key` on repeats a key of `entry`, which the same object would not do. */
static bool repeats_key(const struct finder *finder, struct text entry, struct text key)
{
    const size_t left = (size_t)(finder->end - key.data);
    struct text rest = {key.data, left < KEYS_REACH ? left : KEYS_REACH};
    const char *const brace = memchr(rest.data, '{', rest.size);
    rest = text_between(rest.data, brace ? brace : text_end(rest));
    for (struct json_cursor at = json_cursor(entry); at.is_object && json_next(&at);)
        if (text_find(rest, at.key))
            return true;
    return false;
}

/* Whether an array of objects follows the colon, and no bracket of an entry closes after it. */
static bool starts_collection(const struct finder *finder, const char *colon)
{
    const char *const bracket = json_skip_space(colon + 1, finder->end), *stop = NULL;
    if (finder->entry_depth == 1 || finder_byte_after(finder, bracket) != '[' ||
        finder_byte_after(finder, bracket + 1) != '{')
        return false;
    if (!value_read(bracket, finder->end, &stop))
        return true;
    stop = json_skip_space(stop, finder->end);
    return stop == finder->end || *stop != '}' ||
           !byte_is_one_of(finder_byte_after(finder, stop + 1), ",]");
}

/*
 * After a key was read as an element. Either the array lost its end, or an entry lost its opening
 * brace, or the entry before the key closed too early and must be dropped.
 */
static void stray_key_explain(const struct finder *finder, struct segment *segment, struct text key)
{
    struct fragments *const found = finder->found;
    const struct text previous = found->values[found->value_count - 1];
    if (starts_collection(finder, segment->stop))
        segment->member = key.data;
    if (json_type(previous) == JSON_ARRAY)
        segment->entry = previous.data;
    if (segment->entry || (!segment->member && !repeats_key(finder, previous, key)))
        value_take_back(found);
}

/*
 * Drops the last values of a segment if the damage right after them means that they may not be
 * whole, such as a number that may have lost digits.
 */
static void segment_trim(const struct finder *finder, struct segment *segment)
{
    struct fragments *const found = finder->found;
    if (found->count == segment->first_fragment)
        return;
    struct fragment *const fragment = &found->items[found->count - 1];
    const struct text last =
        fragment->count > 0 ? found->values[found->value_count - 1] : TEXT_NONE;
    const bool is_cut = segment->stop == finder->end || *segment->stop == '\0';
    const bool meets_fault =
        !segment->is_done && last.size > 0 &&
        json_skip_space(text_end(fragment->span), segment->stop) == segment->stop;
    if (!fragment->is_array && json_type(last) == JSON_OBJECT &&
        lost_its_bracket(finder, segment, last)) {
        fragment->is_array = true;
        fragment->is_closed = false;
    }
    if (!fragment->is_array) {
        const bool is_doubtful = text_end(last) == segment->stop &&
                                 (json_type(last) == JSON_NUMBER || !is_cut) &&
                                 json_type(last) != JSON_OBJECT;
        if (last.size == 0 || (meets_fault && is_doubtful)) {
            found->value_count = fragment->first;
            found->count--;
        }
        return;
    }
    if (!meets_fault || fragment->is_closed || json_type(last) == JSON_OBJECT ||
        (is_cut && json_type(last) != JSON_NUMBER))
        return;
    value_take_back(found);
    if (json_type(last) == JSON_ARRAY)
        segment->entry = last.data;
    else if (!is_cut && *segment->stop == ':' && fragment->count > 0)
        stray_key_explain(finder, segment, last);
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
    if (found->count > segment->first_fragment + 1 && member_is_aligned(finder, fragment + 1))
        return true;
    /* The damage may have taken the first value's indent, so the second's counts too. */
    return (fragment->count > 0 &&
            finder_is_aligned(finder, found->values[fragment->first].data)) ||
           (fragment->count > 1 &&
            finder_is_aligned(finder, found->values[fragment->first + 1].data));
}

/* Whether the brackets that are open before a segment are those that it was assumed to have. */
static bool count_agrees(const struct finder *finder, const struct segment *segment)
{
    return !finder->nesting.is_unsure &&
           finder->nesting.depth == (*segment->start == '{' ? finder->entry_depth : 1);
}

/*
 * Sets the proof of a later segment's fragments. Drops them and returns false if they lie inside an
 * entry.
 */
static bool segment_assess(struct finder *finder, const struct segment *segment)
{
    struct fragments *const found = finder->found;
    if (found->count == segment->first_fragment)
        return false;
    const struct fragment *const first = &found->items[segment->first_fragment];
    const char before = finder_byte_before(finder, segment->start);
    const char next = finder_byte_after(finder, segment->stop);
    const bool reaches_end = segment->is_done && (next == ' ' || next == '\0');
    const bool aligned = segment_is_aligned(finder, segment);
    const bool is_indented_otherwise =
        !aligned && found->indent.size > 0 && finder_indent_before(finder, segment->start).size > 0;
    const bool is_counted = count_agrees(finder, segment);
    const bool is_detached = before != '\0' && !byte_is_one_of(before, ",]}");
    const bool is_enclosed =
        (segment->is_done && byte_is_one_of(next, ",]}")) ||
        (is_detached && !is_counted && (first->key.data || first->count < 2 || before == '[')) ||
        (first->count == 1 && !first->is_closed && !segment->entry && next == '}' &&
         finder_byte_before(finder, segment->stop) != ',');
    if (!reaches_end && !aligned && (is_enclosed || (is_indented_otherwise && !is_counted))) {
        found->value_count = first->first;
        found->count = segment->first_fragment;
        return false;
    }
    const bool is_proven = reaches_end || (aligned && !segment->is_done);
    for (size_t i = segment->first_fragment; i < found->count; i++) {
        struct fragment *const fragment = &found->items[i];
        fragment->is_adrift = finder->nesting.is_unsure;
        if (is_proven)
            fragment->proof = fragment->key.data ? PROOF_MEMBER : PROOF_DEPTH;
        else if (is_counted && !segment->is_done)
            fragment->proof = PROOF_COUNT;
    }
    if (first->proof >= PROOF_COUNT)
        nesting_set(&finder->nesting, &segment->scanner, segment->stop);
    return true;
}

/*
 * Where to resume after a segment. An entry that lost its closing brackets swallows the entries
 * after it, so this goes back to the first line in it that is indented like an entry.
 */
static const char *segment_leave(struct finder *finder, const struct segment *segment)
{
    if (segment->member) {
        nesting_set(&finder->nesting, &(struct json_scanner){.depth = 1, .is_object = {true}},
                    segment->member);
        return segment->member;
    }
    const char *const stop = finder_fault_origin(finder, segment->start, segment->stop);
    if (!segment->entry || !finder_is_aligned(finder, segment->entry) ||
        finder->reread / REREAD_FACTOR > finder->text.size)
        return stop;
    const char *line = line_next(segment->entry, segment->stop);
    while (line < stop && finder_indent_before(finder, line).size > finder->found->indent.size)
        line = line_next(line, segment->stop);
    if (line >= stop || !finder_is_aligned(finder, line) || !byte_is_one_of(*line, "{}"))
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
    assert(at);
    const bool is_entry = *at == '{';
    finder->segment++;
    nesting_advance(finder, at);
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
    const bool is_kept = segment_assess(finder, &segment);
    if (segment.is_done && !finder->is_stale && finder_byte_after(finder, segment.stop) == ' ')
        closing_note(finder, &segment);
    const char *const next = segment_leave(finder, &segment);
    if (!is_kept || segment.entry)
        finder_sweep(finder, is_kept ? segment.entry : at, next);
    return next;
}

/*
 * Whether the outermost object starts over at `at`, as when a program appends what it meant to
 * replace. An entry with the same first key would be followed by a comma or a bracket.
 */
static bool starts_copy(const struct finder *finder, const char *at)
{
    const struct fragments *const found = finder->found;
    if (!finder->is_stale || *at != '{' || found->count == 0 || !found->items->key.data ||
        finder_byte_before(finder, at) != '}')
        return false;
    const char *stop = NULL;
    return text_starts_with(text_between(json_skip_space(at + 1, finder->end), finder->end),
                            found->items->key) &&
           (value_read(at, finder->end, &stop)
                ? !byte_is_one_of(finder_byte_after(finder, stop), ",]")
                : stop == finder->end);
}

/* Reads such a copy as part of the stale tail. Returns where to resume. */
static const char *copy_read(struct finder *finder, const char *at)
{
    struct fragments *const found = finder->found;
    struct segment copy = {.start = at, .mark = at + 1, .first_fragment = found->count};
    finder->segment++;
    segment_read(finder, &copy);
    segment_trim(finder, &copy);
    for (size_t i = copy.first_fragment; i < found->count; i++)
        found->items[i].proof = PROOF_MEMBER;
    nesting_set(&finder->nesting, &copy.scanner, copy.stop);
    return copy.stop;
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
        nesting_set(&finder->nesting, &front.scanner, front.stop);
        at = segment_leave(finder, &front);
        if (front.entry)
            finder_sweep(finder, front.entry, at);
    }
    while (at < finder->end && !found->failed) {
        if (starts_copy(finder, at))
            at = copy_read(finder, at);
        else if (finder_starts_entry(finder, at) || starts_member(finder, at))
            at = segment_resume(finder, at);
        else
            at++;
    }
}
