/* Whether one entry satisfies a query. */
#include "ops/search/search.h"

#include "ops/search/gram_filter.h"
#include "ops/search/speech.h"

/*
 * One condition of a query: a word, a phrase, or a filter with its alternative values. It holds if
 * any of the terms from `first` up to `end` does.
 */
struct clause {
    const struct term *first;
    const struct term *end;
    bool is_found;
};

static void clause_offer(void *context, struct text plain)
{
    struct clause *const clause = context;
    for (const struct term *term = clause->first; term < clause->end && !clause->is_found; term++)
        clause->is_found = phrase_equals(&term->phrase, plain);
}

/* The functions named *_holds return 1, 0 or -ENOMEM. They ignore negation. */
static int title_holds(const struct term *term, const struct entry_type *type, struct text entry)
{
    if (!type->label)
        return phrase_find(&term->phrase, entry_type_title(type, entry)).data != NULL;
    CLEANUP(buffer_release) struct buffer label = {0};
    CLEANUP(buffer_release) struct buffer quoted = {0};
    type->label(entry, &label);
    json_quote(&quoted, buffer_text(&label));
    if (label.failed || quoted.failed)
        return -ENOMEM;
    return phrase_find(&term->phrase, buffer_text(&quoted)).data != NULL;
}

static int term_holds(const struct term *term, const struct collection *collection,
                      struct text entry)
{
    const struct entry_type *const type = collection->identity.type;
    int64_t time = 0;
    if (term->type == TERM_TEXT)
        return phrase_find(&term->phrase, entry).data != NULL;
    if (term->type == TERM_TITLE)
        return title_holds(term, type, entry);
    if (term->type == TERM_COLLECTION)
        return phrase_equals(&term->phrase, text_of(collection->directory.string));
    return entry_type_time(type, entry, &time) &&
           (time < term->time) == (term->type == TERM_BEFORE);
}

static int clause_holds(struct clause clause, const struct collection *collection,
                        struct text entry)
{
    int result = 0;
    if (clause.first->type == TERM_FACET) {
        result = facet_visit_names(clause.first->facet, collection->identity.type, entry,
                                   clause_offer, &clause);
        return result < 0 ? result : clause.is_found;
    }
    for (const struct term *term = clause.first; term < clause.end && result == 0; term++)
        result = term_holds(term, collection, entry);
    return result;
}

/* An entry, and as much of its text as the terms so far have needed. */
struct reading {
    struct entry *entry;
    struct entry *pinned;
};

static void reading_release(struct reading *reading)
{
    entry_drop(&reading->pinned);
}

/* The entry's whole text. Missing if it cannot be read. */
static struct text reading_text(struct reading *reading)
{
    if (entry_is_loaded(reading->entry))
        return entry_text(reading->entry);
    if (!reading->pinned)
        reading->pinned = entry_pinned(reading->entry);
    return entry_text(reading->pinned);
}

/* Whether the entry's text leaves out its log, which is too long. */
static bool is_too_large(const struct entry *entry)
{
    const struct entry_locator locator = entry_locator_of(entry);
    return locator.log_any && !locator.log_any_exact;
}

static bool items_have_phrase(const void *phrase, struct text items)
{
    return phrase_find(phrase, items).data != NULL;
}

static int log_has_phrase(const struct entry_locator *locator, const struct phrase *phrase)
{
    if (!gram_filter_may_hold(locator->index->filter, phrase))
        return 0;
    locator->index->is_wanted = true;
    return locator->log_any(locator->source, items_have_phrase, phrase);
}

struct log_test {
    struct clause clause;
    const struct collection *collection;
    int *result;
};

static bool items_settle_clause(const void *context, struct text items)
{
    const struct log_test *const test = context;
    *test->result = clause_holds(test->clause, test->collection, items);
    return *test->result != 0;
}

/* Tests the head, and then as much of the log as the clause concerns. */
static int clause_holds_in_parts(struct clause clause, const struct collection *collection,
                                 const struct entry_locator *locator, bool seeks_markers)
{
    int result = clause_holds(clause, collection, locator->head(locator->source));
    if (result == 0 && seeks_markers) {
        const int read = locator->log_any(locator->source, items_settle_clause,
                                          &(struct log_test){clause, collection, &result});
        return read < 0 ? read : result;
    }
    for (const struct term *term = clause.first;
         result == 0 && term < clause.end && term->type == TERM_TEXT; term++)
        result = log_has_phrase(locator, &term->phrase);
    return result;
}

static int clause_holds_in(struct clause clause, const struct collection *collection,
                           struct reading *reading)
{
    const bool seeks_markers =
        clause.first->type == TERM_FACET && clause.first->facet >= FACET_CONTEXT;
    const struct entry_locator locator = entry_locator_of(reading->entry);
    if (locator.head && (!seeks_markers || is_too_large(reading->entry)))
        return clause_holds_in_parts(clause, collection, &locator, seeks_markers);
    const struct text text = reading_text(reading);
    return text.data ? clause_holds(clause, collection, text) : -ENOMEM;
}

/* Takes the clause that begins with term number `*index`. */
static struct clause clause_take(const struct query *query, size_t *index)
{
    const struct term *const first = &query->terms[*index];
    while (query->terms[(*index)++].has_alternative)
        continue;
    return (struct clause){first, &query->terms[*index], false};
}

/* Whether the speakers of the "role:" filters have a turn, and their words satisfy the query. */
static int speech_matches(const struct query *query, const struct collection *collection,
                          struct reading *reading)
{
    CLEANUP(buffer_release) struct buffer speech = {0};
    const struct text text = reading_text(reading);
    int result =
        text.data ? speech_gather(query, collection->identity.type, text, &speech) : -ENOMEM;
    for (size_t i = 0; i < query->count && result > 0;) {
        const struct clause clause = clause_take(query, &i);
        if (clause.first->type == TERM_TEXT)
            result = (clause_holds(clause, collection, buffer_text(&speech)) > 0) !=
                     clause.first->is_negated;
    }
    return result;
}

int search_matches(const struct query *query, const struct collection *collection,
                   struct entry *entry)
{
    CLEANUP(reading_release) struct reading reading = {.entry = entry};
    /* An entry past the limit cannot be read as turns, and so is searched as a whole. */
    const bool is_by_role = query_has_role(query) && !is_too_large(entry);
    /* The cheapest kinds of term are tested first. */
    for (enum term_type type = TERM_COLLECTION; type <= TERM_FACET; type++) {
        for (size_t i = 0; i < query->count;) {
            const struct clause clause = clause_take(query, &i);
            const bool is_negated = clause.first->is_negated;
            /* What the entry lacks, no speaker said. What it has, another speaker may have said. */
            if (clause.first->type != type || (is_by_role && type == TERM_TEXT && is_negated))
                continue;
            const int result = clause_holds_in(clause, collection, &reading);
            if (result < 0 || (result > 0) == is_negated)
                return result < 0 ? result : 0;
        }
    }
    return is_by_role ? speech_matches(query, collection, &reading) : 1;
}
