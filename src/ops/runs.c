#include "ops/runs.h"

#include "json/scanner.h"
#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

/* How many times over the text may be read again to look inside entries that never close. */
#define REREAD_FACTOR 8

struct finder {
    struct runs *runs;
    struct text text; /* without the BOM */
    const char *end;
    unsigned margin;
    size_t stretch;
    size_t reread;
    const char *checked; /* for NUL bytes, up to here */
    bool after_hole;
    bool is_stale;
};

struct stretch {
    struct json_scanner scanner;
    const char *start;
    const char *stop;
    const char *mark;  /* where the last member ended */
    const char *entry; /* where the entry that is still open began */
    size_t first_run;
    bool in_run;
    bool is_done; /* the outermost value closed at `stop` */
};

void runs_release(struct runs *runs)
{
    free(runs->items);
    free(runs->values);
    *runs = (struct runs){0};
}

struct text space_before(struct text text, const char *at)
{
    const char *begin = at;
    while (begin > text.data && json_is_space(begin[-1]))
        begin--;
    return text_between(begin, at);
}

static char byte_before(const struct finder *finder, const char *at)
{
    const char *const begin = space_before(finder->text, at).data;
    return begin > finder->text.data ? begin[-1] : '\n';
}

/* The next byte that is no space, or a space at the end. */
static char byte_after(const struct finder *finder, const char *at)
{
    at = json_skip_space(at, finder->end);
    return at < finder->end ? *at : ' ';
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

/* The last line break before `at` and the space after it. Empty if `at` starts no line. */
static struct text indent_before(const struct finder *finder, const char *at)
{
    const struct text space = space_before(finder->text, at);
    const char *begin = memrchr(space.data, '\n', space.size);
    if (begin && begin > space.data && begin[-1] == '\r')
        begin--;
    return text_between(begin ? begin : at, at);
}

static struct run *run_begin(struct finder *finder, const char *at)
{
    struct runs *const runs = finder->runs;
    if (!ARRAY_RESERVE(runs->items, runs->capacity, runs->count + 1)) {
        runs->failed = true;
        return NULL;
    }
    if (at > finder->checked) {
        finder->after_hole |= memchr(finder->checked, 0, (size_t)(at - finder->checked)) != NULL;
        finder->checked = at;
    }
    runs->items[runs->count] = (struct run){.span = {at, 0},
                                            .first = runs->value_count,
                                            .stretch = finder->stretch,
                                            .is_array = true,
                                            .is_stale = finder->is_stale,
                                            .after_hole = finder->after_hole};
    return &runs->items[runs->count++];
}

static void value_add(struct runs *runs, struct text value)
{
    if (!ARRAY_RESERVE(runs->values, runs->value_capacity, runs->value_count + 1)) {
        runs->failed = true;
        return;
    }
    struct run *const run = &runs->items[runs->count - 1];
    runs->values[runs->value_count++] = value;
    run->span = text_between(run->span.data, text_end(value));
    run->count++;
}

static struct text value_take_back(struct runs *runs)
{
    struct run *const run = &runs->items[runs->count - 1];
    const struct text value = runs->values[--runs->value_count];
    run->count--;
    run->span =
        text_between(run->span.data,
                     run->count > 0 ? text_end(runs->values[runs->value_count - 1]) : value.data);
    return value;
}

/* ---- Objects and arrays ---- */

/* The first byte of the line after the one that `at` is on, past its indent. */
static const char *line_next(const char *at, const char *end)
{
    const char *const newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? json_skip_space(newline, end) : end;
}

/* An indent tells depth only if what lies inside an entry is indented further. */
static void indent_learn(struct finder *finder, struct text entry)
{
    const struct text indent = indent_before(finder, entry.data);
    const char *const inside = line_next(entry.data, text_end(entry));
    if (inside == text_end(entry) || indent_before(finder, inside).size > indent.size)
        finder->runs->indent = indent;
}

static bool is_aligned(const struct finder *finder, const char *at)
{
    return finder->runs->indent.size > 0 &&
           text_equal(indent_before(finder, at), finder->runs->indent);
}

static void member_begin(struct finder *finder, struct stretch *stretch, const char *at)
{
    const char *head = at;
    if (finder->margin > 1) {
        const char *const comma = json_skip_space(stretch->mark, at);
        head = *comma == ',' ? comma + 1 : stretch->mark;
    }
    struct run *const run = run_begin(finder, head);
    if (!run)
        return;
    struct text rest = run->head = run->span = text_between(head, at);
    run->key = finder->margin > 1 ? json_token(&rest) : TEXT_NONE;
    run->is_array = *at == '[';
    run->is_opened = stretch->in_run = true;
}

static void event_handle(struct finder *finder, struct stretch *stretch, enum json_event event,
                         const char *at)
{
    struct runs *const runs = finder->runs;
    const unsigned depth = stretch->scanner.depth;
    struct run *const run = stretch->in_run ? &runs->items[runs->count - 1] : NULL;
    if (depth == finder->margin && run && run->is_array) {
        const struct text value = text_between(stretch->entry ? stretch->entry : at, at);
        stretch->entry = event == JSON_EVENT_BEGIN ? at : NULL;
        if (event == JSON_EVENT_END)
            value_add(runs, value);
        if (event == JSON_EVENT_END && finder->stretch == 0 && run->count == 1 &&
            !runs->indent.data && *value.data == '{')
            indent_learn(finder, value);
    } else if (depth == finder->margin - 1 && event == JSON_EVENT_BEGIN) {
        member_begin(finder, stretch, at);
    } else if (depth == finder->margin - 1 && run) {
        if (!run->is_array)
            value_add(runs, text_between(text_end(run->head), at));
        run->span = text_between(run->span.data, at);
        run->is_closed = true;
        stretch->in_run = false;
        stretch->mark = at;
    }
    stretch->is_done = depth == 0 && event == JSON_EVENT_END;
}

static void stretch_read(struct finder *finder, struct stretch *stretch)
{
    struct text rest = text_between(stretch->start, finder->end);
    stretch->scanner.watch = finder->margin + 1;
    while (!stretch->is_done && !finder->runs->failed) {
        const enum json_event event = json_scanner_feed(&stretch->scanner, &rest);
        if (event == JSON_EVENT_MORE || event == JSON_EVENT_ERROR)
            break;
        event_handle(finder, stretch, event, rest.data);
    }
    stretch->stop = rest.data;
}

/* Takes back what only looks whole because of the fault that follows it. */
static void stretch_trim(const struct finder *finder, const struct stretch *stretch)
{
    struct runs *const runs = finder->runs;
    if (runs->count == stretch->first_run)
        return;
    struct run *const run = &runs->items[runs->count - 1];
    const struct text last = run->count > 0 ? runs->values[runs->value_count - 1] : TEXT_NONE;
    const bool is_cut = stretch->stop == finder->end || *stretch->stop == '\0';
    const bool meets_fault = !stretch->is_done && last.data &&
                             json_skip_space(text_end(run->span), stretch->stop) == stretch->stop;
    if (!run->is_array) {
        const bool is_doubtful = text_end(last) == stretch->stop &&
                                 (json_type(last) == JSON_NUMBER || !is_cut) &&
                                 json_type(last) != JSON_OBJECT;
        if (!last.data || (meets_fault && is_doubtful)) {
            runs->value_count = run->first;
            runs->count--;
        }
        return;
    }
    if (!meets_fault || run->is_closed || json_type(last) == JSON_OBJECT ||
        (is_cut && json_type(last) != JSON_NUMBER))
        return;
    value_take_back(runs);
    if (is_cut || *stretch->stop != ':' || run->count == 0)
        return;
    /* That was a key: of an entry that lacks its brace, or of the last one, which closed early. */
    struct json_cursor previous = json_cursor(runs->values[runs->value_count - 1]);
    if (!json_next(&previous) || !text_equal(previous.key, last))
        value_take_back(runs);
}

/* Whether a member's line is indented as those of the outermost object are. */
static bool member_is_aligned(const struct finder *finder, const struct run *run)
{
    const struct run *const first = finder->runs->items;
    return finder->runs->indent.size > 0 && run->key.data && first->stretch == 0 &&
           indent_before(finder, run->key.data).size > 0 &&
           text_equal(indent_before(finder, run->key.data), indent_before(finder, first->key.data));
}

static bool stretch_is_aligned(const struct finder *finder, const struct stretch *stretch)
{
    const struct runs *const runs = finder->runs;
    const struct run *const run = &runs->items[stretch->first_run];
    if (run->key.data)
        return member_is_aligned(finder, run);
    /* The fault may have taken the first one's indent, and the second's tells as much. */
    return (run->count > 0 && is_aligned(finder, runs->values[run->first].data)) ||
           (run->count > 1 && is_aligned(finder, runs->values[run->first + 1].data));
}

/* Gives the runs of a later stretch their proof, or drops them if they lie inside an entry. */
static void stretch_judge(struct finder *finder, const struct stretch *stretch)
{
    struct runs *const runs = finder->runs;
    if (runs->count == stretch->first_run)
        return;
    const struct run *const first = &runs->items[stretch->first_run];
    const char before = byte_before(finder, stretch->start);
    const char next = byte_after(finder, stretch->stop);
    const bool reaches_end = stretch->is_done && (next == ' ' || next == '\0');
    const bool aligned = stretch_is_aligned(finder, stretch);
    const bool is_indented_otherwise =
        !aligned && runs->indent.size > 0 && indent_before(finder, stretch->start).size > 0;
    const bool is_enclosed = (stretch->is_done && is_one_of(next, ",]}")) ||
                             (before != '\0' && !is_one_of(before, ",]}")) ||
                             (first->count == 1 && !first->is_closed && next == '}');
    if (!reaches_end && !aligned && (is_enclosed || is_indented_otherwise)) {
        runs->value_count = first->first;
        runs->count = stretch->first_run;
        return;
    }
    const bool is_proven = reaches_end || (aligned && !stretch->is_done);
    for (size_t i = stretch->first_run; i < runs->count && is_proven; i++)
        runs->items[i].proof = runs->items[i].key.data ? PROOF_PLACE : PROOF_DEPTH;
}

/* A quote too many or too few makes the scanner take the start of what follows for a string. */
static const char *fault_origin(const struct finder *finder, const char *start, const char *stop)
{
    if (stop > start + 1 && stop < finder->end && *stop != '\0' && stop[-1] == '"') {
        const char *const before = space_before(finder->text, stop - 1).data - 1;
        return before > start ? before : stop;
    }
    return stop > start ? stop : start + 1;
}

/* Where to look on from. An entry that lacks its closing brackets swallows those after it. */
static const char *stretch_leave(struct finder *finder, const struct stretch *stretch)
{
    const char *const stop = fault_origin(finder, stretch->start, stretch->stop);
    if (!stretch->entry || !is_aligned(finder, stretch->entry) ||
        finder->reread / REREAD_FACTOR > finder->text.size)
        return stop;
    const char *line = line_next(stretch->entry, stretch->stop);
    while (line < stop && indent_before(finder, line).size > finder->runs->indent.size)
        line = line_next(line, stretch->stop);
    if (line >= stop || !is_aligned(finder, line) || !is_one_of(*line, "{}"))
        return stop;
    finder->reread += (size_t)(stop - line);
    return line;
}

static bool starts_entry(const struct finder *finder, const char *at)
{
    return *at == '{' && byte_after(finder, at + 1) == '"';
}

static bool starts_member(const struct finder *finder, const char *at)
{
    if (finder->margin == 1 || *at != '"')
        return false;
    const char before = byte_before(finder, at);
    return before == '\0' || is_one_of(before, ",]}") || indent_before(finder, at).size > 0;
}

static void closing_note(struct finder *finder, const struct stretch *stretch)
{
    const struct text rest = text_between(stretch->stop, finder->end);
    const size_t line_end = text_starts_with(rest, TEXT("\r\n")) ? 2
                            : text_starts_with(rest, TEXT("\n")) ? 1
                                                                 : 0;
    finder->runs->closing =
        text_between(space_before(finder->text, stretch->stop - 1).data, stretch->stop + line_end);
}

/* Reads on as if `at` began an entry or a member. Returns where to look next. */
static const char *stretch_resume(struct finder *finder, const char *at)
{
    const bool is_entry = *at == '{';
    finder->stretch++;
    struct stretch stretch = {
        .scanner = {.depth = is_entry ? finder->margin : 1,
                    .state = is_entry ? JSON_STATE_NEXT_ELEMENT : JSON_STATE_NEXT_KEY,
                    .is_object = {finder->margin > 1}},
        .start = at,
        .mark = space_before(finder->text, at).data,
        .first_run = finder->runs->count};
    stretch.in_run = is_entry && run_begin(finder, at);
    stretch_read(finder, &stretch);
    stretch_trim(finder, &stretch);
    stretch_judge(finder, &stretch);
    if (stretch.is_done && !finder->is_stale && byte_after(finder, stretch.stop) == ' ')
        closing_note(finder, &stretch);
    return stretch_leave(finder, &stretch);
}

/* The outermost bracket, past such things as a code fence. Null if the front is gone. */
static const char *front_find(struct text text)
{
    for (const char *at = text.data; at < text_end(text) && !strchr("\",]}", *at); at++)
        if (*at == '{' || *at == '[')
            return at;
    return NULL;
}

static void document_read(struct finder *finder)
{
    struct runs *const runs = finder->runs;
    const char *at = front_find(finder->text);
    if (at && *at == (finder->margin > 1 ? '{' : '[')) {
        struct stretch front = {.start = at, .mark = at + 1};
        stretch_read(finder, &front);
        stretch_trim(finder, &front);
        for (size_t i = 0; i < runs->count; i++)
            runs->items[i].proof = PROOF_PLACE;
        runs->front_is_whole = finder->is_stale = front.is_done;
        if (front.is_done)
            closing_note(finder, &front);
        at = stretch_leave(finder, &front);
    } else {
        at = finder->text.data;
    }
    while (at < finder->end && !runs->failed)
        at = starts_entry(finder, at) || starts_member(finder, at) ? stretch_resume(finder, at)
                                                                   : at + 1;
}

/* ---- JSON Lines ---- */

/* Whether a whole value starts at `at`. `*stop` is its end, or the fault. */
static bool value_read(const char *at, const char *end, const char **stop)
{
    struct json_scanner scanner = {.watch = 1};
    struct text rest = text_between(at, end);
    enum json_event event = JSON_EVENT_BEGIN;
    while (event == JSON_EVENT_BEGIN)
        event = json_scanner_feed(&scanner, &rest);
    *stop = rest.data;
    return event == JSON_EVENT_END;
}

static bool ends_line(const struct finder *finder, const char *at)
{
    while (at < finder->end && is_one_of(*at, " \t\r"))
        at++;
    return at == finder->end || *at == '\n';
}

/* `follows` says that only space lies between this value and the entry before it. */
static bool line_take(struct finder *finder, struct text value, bool follows)
{
    struct runs *const runs = finder->runs;
    const char *const end = text_end(value);
    const char before = byte_before(finder, value.data), after = byte_after(finder, end);
    const bool starts_line = follows || value.data == finder->text.data || value.data[-1] == '\n';
    if (starts_line ? is_one_of(before, ",[:") && is_one_of(after, ",]}")
                    : is_one_of(before, ":[") || !ends_line(finder, end))
        return false;
    const bool may_go_on =
        after == ',' && byte_after(finder, json_skip_space(end, finder->end) + 1) == '"';
    const enum proof proof = starts_line && !may_go_on ? PROOF_PLACE : PROOF_NONE;
    const bool joins = follows && runs->count > 0 && proof == PROOF_PLACE &&
                       runs->items[runs->count - 1].proof == PROOF_PLACE &&
                       indent_before(finder, value.data).size > 0;
    struct run *const run = joins ? &runs->items[runs->count - 1] : run_begin(finder, value.data);
    if (!run)
        return false;
    run->proof = proof;
    run->is_opened |= finder->stretch == 0;
    value_add(runs, value);
    return true;
}

/* The rest of an old line, where the shorter text that was written over it ends. */
static bool is_line_stump(const struct finder *finder, const char *at)
{
    const char *const next = line_next(at, finder->end);
    return *at != '\0' && !starts_entry(finder, at) && byte_before(finder, next) == '}';
}

static void lines_read(struct finder *finder)
{
    const char *at = finder->text.data, *limit = at;
    bool follows = true;
    while ((at = json_skip_space(at, finder->end)) < finder->end && !finder->runs->failed) {
        if (limit <= at) {
            limit = text_find(text_between(at, finder->end), TEXT("\n{"));
            limit = limit ? limit : finder->end;
        }
        const char *stop = at;
        const bool is_whole = *at == '{' && value_read(at, limit, &stop);
        const bool is_taken = is_whole && line_take(finder, text_between(at, stop), follows);
        if (!is_taken && follows) {
            finder->is_stale |=
                finder->stretch == 0 && finder->runs->count > 0 && is_line_stump(finder, at);
            finder->stretch++;
        }
        follows = is_taken;
        at = is_whole ? stop : fault_origin(finder, at, stop);
    }
    if (follows && finder->runs->count > 0)
        finder->runs->items[finder->runs->count - 1].is_closed = true;
}

static struct finder finder_start(struct runs *runs, struct text text)
{
    const struct text bom = TEXT("\xef\xbb\xbf");
    runs->bom = (struct text){text.data, text_starts_with(text, bom) ? bom.size : 0};
    const struct text body = text_between(text_end(runs->bom), text_end(text));
    return (struct finder){.runs = runs, .text = body, .end = text_end(body), .checked = body.data};
}

void runs_find(struct runs *runs, struct text text, enum shape shape)
{
    struct finder finder = finder_start(runs, text);
    finder.margin = shape == SHAPE_OBJECT ? 2 : 1;
    if (shape == SHAPE_LINES)
        lines_read(&finder);
    else
        document_read(&finder);
}

enum shape runs_guess_shape(struct text text)
{
    const struct finder finder = finder_start(&(struct runs){0}, text);
    const char *const front = front_find(finder.text);
    if (front ? *front == '[' : byte_before(&finder, finder.end) == ']')
        return SHAPE_ARRAY;
    /* Only in JSON Lines does an object fill a line without a comma before it. */
    for (const char *at = line_next(finder.text.data, finder.end); at < finder.end;) {
        const char *const next = line_next(at, finder.end), *stop = NULL;
        if (*at == '{' && at[-1] == '\n' && at != front &&
            !is_one_of(byte_before(&finder, at), ",[:") && value_read(at, next, &stop) &&
            ends_line(&finder, stop))
            return SHAPE_LINES;
        at = next;
    }
    return SHAPE_OBJECT;
}
