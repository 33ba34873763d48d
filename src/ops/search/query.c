/* Parsing a query: words, quoted phrases and FILTER:VALUE,VALUE, each perhaps negated by a dash. */
#include "ops/search/query.h"

#include "base/time.h"
#include "base/utf8.h"
#include "ops/search/casefold.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char MARKER[] = "has this marker in its text or its metadata, such as [context:NAME]";

static const struct filter {
    const char *prefix;
    const char *argument; /* these two are for query_filter_help */
    const char *meaning;
    enum term_type type;
    enum facet facet;
    bool is_whole;
    /* An earlier release took it for text, and so it still is unless its values make sense. */
    bool may_be_text;
} FILTERS[] = {
    {"in:", "COLLECTION", "is in this collection", .type = TERM_COLLECTION},
    {"after:", "2026-05", "was made in or after this year, month or day", .type = TERM_AFTER},
    {"before:", "2026-05-01", "was made before it", .type = TERM_BEFORE},
    {"title:", "TEXT", "has this in its title", .type = TERM_TITLE},
    {"tag:", "TAG", "has this tag", TERM_FACET, .facet = FACET_TAG},
    {"session:", "ID", "belongs to this session", TERM_FACET, .facet = FACET_SESSION},
    {"context:", "NAME", MARKER, TERM_FACET, .facet = FACET_CONTEXT},
    {"state:", "NAME", MARKER, TERM_FACET, .facet = FACET_STATE},
    {"anchor:", "NAME", MARKER, TERM_FACET, .facet = FACET_ANCHOR},
    {"type:", "NAME", MARKER, TERM_FACET, .facet = FACET_TYPE},
    {"insight:", "NAME", MARKER, TERM_FACET, .facet = FACET_INSIGHT},
    {"level:", "NAME", MARKER, TERM_FACET, .facet = FACET_LEVEL},
    {"pattern:", "NAME", MARKER, TERM_FACET, .facet = FACET_PATTERN},
    {"source:", "NAME", MARKER, TERM_FACET, .facet = FACET_SOURCE},
    {"project:", "PATH", "is a coding agent's conversation in this project", TERM_FACET,
     .facet = FACET_PROJECT, .may_be_text = true},
    {"any:", "A,B", "has either word or phrase", .type = TERM_TEXT, .may_be_text = true},
    {"word:", "WORD", "has this as a whole word", .type = TERM_TEXT, .is_whole = true,
     .may_be_text = true},
    {"role:", "user", "has the words in a turn of this speaker: user, assistant, system or tool",
     .type = TERM_ROLE, .may_be_text = true},
};

static const struct filter NO_FILTER = {"", .type = TERM_TEXT};

struct filter_help query_filter_help(size_t index)
{
    if (index >= COUNT_OF(FILTERS))
        return (struct filter_help){0};
    const struct filter *const filter = &FILTERS[index];
    return (struct filter_help){filter->prefix, filter->argument, filter->meaning};
}

enum speaker speaker_of(struct text role)
{
    static const struct {
        const char *name;
        enum speaker speaker;
    } names[] = {
        {"user", SPEAKER_USER},     {"human", SPEAKER_USER},       {"assistant", SPEAKER_ASSISTANT},
        {"ai", SPEAKER_ASSISTANT},  {"gpt", SPEAKER_ASSISTANT},    {"model", SPEAKER_ASSISTANT},
        {"system", SPEAKER_SYSTEM}, {"developer", SPEAKER_SYSTEM}, {"tool", SPEAKER_TOOL},
        {"function", SPEAKER_TOOL},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (role.size == strlen(names[i].name) &&
            strncasecmp(role.data, names[i].name, role.size) == 0)
            return names[i].speaker;
    return SPEAKER_OTHER;
}

static bool is_at_gap(struct text rest)
{
    return rest.size == 0 || casefold_is_space(utf8_next(&rest));
}

/* Takes a quoted value, or else all up to a space or, in a list, a comma. */
static int take_value(struct text *rest, bool is_in_list, struct text *value, struct error *error)
{
    const char *const begin = rest->data;
    if (!text_take_any(rest, "\"")) {
        while (!is_at_gap(*rest) && !(is_in_list && rest->data[0] == ','))
            utf8_next(rest);
        *value = text_between(begin, rest->data);
        return 0;
    }
    const char *const quote = text_find(*rest, TEXT("\""));
    if (!quote) {
        const struct text shown = utf8_cut(*rest, 60);
        return error_set(error, ERROR_USAGE, "the phrase \"%.*s has no end; add a closing quote",
                         (int)shown.size, shown.data);
    }
    *value = text_between(rest->data, quote);
    *rest = text_between(quote + 1, text_end(*rest));
    return 0;
}

static bool values_make_sense(const struct filter *filter, struct text rest)
{
    do {
        struct text value = TEXT_NONE;
        if (take_value(&rest, true, &value, &(struct error){0}) < 0 || value.size == 0 ||
            (filter->type == TERM_ROLE && speaker_of(value) == SPEAKER_OTHER))
            return false;
    } while (text_take_any(&rest, ","));
    return true;
}

static const struct filter *take_filter(struct text *rest)
{
    for (const struct filter *filter = FILTERS; filter < FILTERS + COUNT_OF(FILTERS); filter++) {
        const size_t size = strlen(filter->prefix);
        if (rest->size < size || strncasecmp(rest->data, filter->prefix, size) != 0)
            continue;
        const struct text values = text_between(rest->data + size, text_end(*rest));
        if (filter->may_be_text && !values_make_sense(filter, values))
            break;
        *rest = values;
        return filter;
    }
    return &NO_FILTER;
}

/* A year, a month or a day stands for the time at which it begins. */
static bool period_parse(struct text value, int64_t *time)
{
    char whole[64];
    const char *const padding = value.size == 4 ? "-01-01" : value.size == 7 ? "-01" : "";
    const int size = snprintf(whole, sizeof whole, "%.*s%s", (int)value.size, value.data, padding);
    /* Without the dash, time_parse would read 20260501 as seconds since 1970. */
    return size >= 10 && (size_t)size < sizeof whole && whole[4] == '-' &&
           time_parse(text_of(whole), time);
}

static int term_add(struct query *query, const struct filter *filter, bool is_negated,
                    struct text value, struct error *error)
{
    if (query->count == QUERY_TERMS_MAX)
        return error_set(error, ERROR_USAGE, "the query is past the limit of %d terms; shorten it",
                         QUERY_TERMS_MAX);
    if (!ARRAY_RESERVE(query->terms, query->capacity, query->count + 1))
        return error_no_memory(error);
    struct term *const term = &query->terms[query->count++];
    *term = (struct term){.type = filter->type, .facet = filter->facet, .is_negated = is_negated};
    if (term->type == TERM_COLLECTION && value.size > 1)
        value.size -= text_ends_with(value, TEXT("/"));
    if (!phrase_init(&term->phrase, value) ||
        (term->type == TERM_TEXT && !phrase_prepare(&term->phrase)))
        return error_no_memory(error);
    term->phrase.is_whole = filter->is_whole;
    term->speaker = speaker_of(value);
    if (term->phrase.folded.size == 0 && term->type == TERM_TEXT)
        return error_set(error, ERROR_USAGE, "a phrase is empty; put words between its quotes");
    if (term->phrase.folded.size == 0)
        return error_set(error, ERROR_USAGE,
                         "%s lacks a value; write %sVALUE, or \"%s\" in quotes to find that text",
                         filter->prefix, filter->prefix, filter->prefix);
    if ((term->type == TERM_AFTER || term->type == TERM_BEFORE) &&
        !period_parse(value, &term->time)) {
        const struct text shown = utf8_cut(value, 60);
        return error_set(error, ERROR_USAGE,
                         "%s%.*s names no time; write it like 2026, 2026-05, 2026-05-01 or "
                         "2026-05-01T10:15",
                         filter->prefix, (int)shown.size, shown.data);
    }
    return 0;
}

/* Takes a word, a phrase, or a filter with all its values. */
static int take_clause(struct query *query, struct text *rest, struct error *error)
{
    struct text after_dash = *rest;
    const bool is_negated = text_take_any(&after_dash, "-") && !is_at_gap(after_dash);
    if (is_negated)
        *rest = after_dash;
    const struct filter *const filter = take_filter(rest);
    const bool is_list = filter != &NO_FILTER;
    for (;;) {
        struct text value = TEXT_NONE;
        if (take_value(rest, is_list, &value, error) < 0 ||
            term_add(query, filter, is_negated, value, error) < 0)
            return error->code;
        if (!is_list || !text_take_any(rest, ","))
            return 0;
        query->terms[query->count - 1].has_alternative = true;
    }
}

int query_parse(struct query *query, struct text text, struct error *error)
{
    if (text.size > QUERY_SIZE_MAX)
        return error_set(error, ERROR_USAGE, "the query is past the limit of %d bytes; shorten it",
                         QUERY_SIZE_MAX);
    if (utf8_find_invalid(text))
        return error_set(error, ERROR_USAGE,
                         "the query is not UTF-8; set your terminal to that encoding");
    while (text.size > 0) {
        if (is_at_gap(text))
            utf8_next(&text);
        else if (take_clause(query, &text, error) < 0)
            return error->code;
    }
    return 0;
}

int query_parse_arguments(struct query *query, const char *const *arguments, size_t count,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer joined = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&joined, "%s%s", i > 0 ? " " : "", arguments[i]);
    return joined.failed ? error_no_memory(error) : query_parse(query, buffer_text(&joined), error);
}

void query_release(struct query *query)
{
    for (size_t i = 0; i < query->count; i++)
        phrase_release(&query->terms[i].phrase);
    free(query->terms);
    *query = (struct query){0};
}

bool query_has_role(const struct query *query)
{
    for (size_t i = 0; i < query->count; i++)
        if (query->terms[i].type == TERM_ROLE)
            return true;
    return false;
}
