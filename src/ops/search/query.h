/* The query language of docs/search.md, parsed. ops/search/search.h runs a query. */
#pragma once

#include "format/facet.h"
#include "ops/search/phrase.h"

enum {
    QUERY_SIZE_MAX = 4096,
    QUERY_TERMS_MAX = 64, /* each value of a filter counts */
};

/* Ordered from the cheapest to test to the most costly. */
enum term_type {
    TERM_COLLECTION,
    TERM_AFTER,
    TERM_BEFORE,
    TERM_TITLE,
    TERM_TEXT,
    TERM_FACET,
    TERM_ROLE, /* it says where the TERM_TEXTs are looked for: see speech.h */
};

/* Who speaks a turn, whatever its format calls them. */
enum speaker {
    SPEAKER_OTHER,
    SPEAKER_USER,
    SPEAKER_ASSISTANT,
    SPEAKER_SYSTEM,
    SPEAKER_TOOL,
};

enum speaker speaker_of(struct text role);

struct term {
    enum term_type type;
    enum facet facet;
    bool is_negated;
    bool has_alternative; /* the next term is another value of the same filter */
    struct phrase phrase;
    int64_t time;
    enum speaker speaker;
};

/* Start from {0}, which matches everything. */
struct query {
    struct term *terms;
    size_t count;
    size_t capacity;
};

/* Fails with ERROR_USAGE for a malformed query. Release the query either way. */
int query_parse(struct query *query, struct text text, struct error *error);
/* The same for a command's arguments, joined by spaces. */
int query_parse_arguments(struct query *query, const char *const *arguments, size_t count,
                          struct error *error);
void query_release(struct query *query);
bool query_has_role(const struct query *query);

/* A filter as help shows it: "tag:", "TAG", and what a matching entry does: "has this tag". */
struct filter_help {
    const char *prefix; /* null past the last */
    const char *argument;
    const char *meaning;
};

struct filter_help query_filter_help(size_t index);
