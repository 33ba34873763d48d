/* The runs of a damaged object or array. */
#include "ops/recover/fragments_internal.h"

#include "json/scanner.h"
#include "json/token.h"
#include "json/value.h"

/* How many times over the text may be read again to look inside entries that never close. */
#define REREAD_FACTOR 8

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

/* An indent tells depth only if what lies inside an entry is indented further. */
static void indent_learn(struct finder *finder, struct text entry)
{
    const struct text indent = finder_indent_before(finder, entry.data);
    const char *const inside = line_next(entry.data, text_end(entry));
    if (inside == text_end(entry) || finder_indent_before(finder, inside).size > indent.size)
        finder->runs->indent = indent;
}

static bool is_aligned(const struct finder *finder, const char *at)
{
    return finder->runs->indent.size > 0 &&
           text_equal(finder_indent_before(finder, at), finder->runs->indent);
}

static void member_begin(struct finder *finder, struct stretch *stretch, const char *at)
{
    const char *head = at;
    if (finder->margin > 1) {
        const char *const comma = json_skip_space(stretch->mark, at);
        head = *comma == ',' ? comma + 1 : stretch->mark;
    }
    struct run *const run = finder_begin_run(finder, head);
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
            runs_add_value(runs, value);
        if (event == JSON_EVENT_END && finder->stretch == 0 && run->count == 1 &&
            !runs->indent.data && *value.data == '{')
            indent_learn(finder, value);
    } else if (depth == finder->margin - 1 && event == JSON_EVENT_BEGIN) {
        member_begin(finder, stretch, at);
    } else if (depth == finder->margin - 1 && run) {
        if (!run->is_array)
            runs_add_value(runs, text_between(text_end(run->head), at));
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
           finder_indent_before(finder, run->key.data).size > 0 &&
           text_equal(finder_indent_before(finder, run->key.data),
                      finder_indent_before(finder, first->key.data));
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
    const char before = finder_byte_before(finder, stretch->start);
    const char next = finder_byte_after(finder, stretch->stop);
    const bool reaches_end = stretch->is_done && (next == ' ' || next == '\0');
    const bool aligned = stretch_is_aligned(finder, stretch);
    const bool is_indented_otherwise =
        !aligned && runs->indent.size > 0 && finder_indent_before(finder, stretch->start).size > 0;
    const bool is_enclosed = (stretch->is_done && byte_is_one_of(next, ",]}")) ||
                             (before != '\0' && !byte_is_one_of(before, ",]}")) ||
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

/* Where to look on from. An entry that lacks its closing brackets swallows those after it. */
static const char *stretch_leave(struct finder *finder, const struct stretch *stretch)
{
    const char *const stop = finder_fault_origin(finder, stretch->start, stretch->stop);
    if (!stretch->entry || !is_aligned(finder, stretch->entry) ||
        finder->reread / REREAD_FACTOR > finder->text.size)
        return stop;
    const char *line = line_next(stretch->entry, stretch->stop);
    while (line < stop && finder_indent_before(finder, line).size > finder->runs->indent.size)
        line = line_next(line, stretch->stop);
    if (line >= stop || !is_aligned(finder, line) || !byte_is_one_of(*line, "{}"))
        return stop;
    finder->reread += (size_t)(stop - line);
    return line;
}

static bool starts_member(const struct finder *finder, const char *at)
{
    if (finder->margin == 1 || *at != '"')
        return false;
    const char before = finder_byte_before(finder, at);
    return before == '\0' || byte_is_one_of(before, ",]}") ||
           finder_indent_before(finder, at).size > 0;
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
    stretch.in_run = is_entry && finder_begin_run(finder, at);
    stretch_read(finder, &stretch);
    stretch_trim(finder, &stretch);
    stretch_judge(finder, &stretch);
    if (stretch.is_done && !finder->is_stale && finder_byte_after(finder, stretch.stop) == ' ')
        closing_note(finder, &stretch);
    return stretch_leave(finder, &stretch);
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
    struct runs *const runs = finder->runs;
    const char *at = document_front(finder->text);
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
        at = finder_starts_entry(finder, at) || starts_member(finder, at)
                 ? stretch_resume(finder, at)
                 : at + 1;
}
