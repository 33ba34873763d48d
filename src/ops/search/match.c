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
    /* A project goes by its path, and by the last component of that. */
    const char *const slash =
        clause->first->facet == FACET_PROJECT ? memrchr(plain.data, '/', plain.size) : NULL;
    for (const struct term *term = clause->first; term < clause->end && !clause->is_found; term++)
        clause->is_found =
            phrase_equals(&term->phrase, plain) ||
            (slash && phrase_equals(&term->phrase, text_between(slash + 1, text_end(plain))));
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
        result = facet_visit(clause.first->facet, collection->identity.type, entry, clause_offer,
                             &clause);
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
    const struct gram_filter *filter; /* of its log, if it has one */
    bool has_asked_for_filter;
};

static void reading_release(struct reading *reading)
{
    entry_drop(&reading->pinned);
}

static bool items_have_phrase(const void *phrase, struct text items)
{
    return phrase_find(phrase, items).data != NULL;
}

static int log_holds(const struct phrase *phrase, struct reading *reading)
{
    if (!reading->has_asked_for_filter)
        reading->filter = gram_filter_of(reading->entry);
    reading->has_asked_for_filter = true;
    const struct entry_locator locator = entry_locator_of(reading->entry);
    return gram_filter_may_hold(reading->filter, phrase)
               ? locator.log_any(locator.source, items_have_phrase, phrase)
               : 0;
}

static int clause_holds_in(struct clause clause, const struct collection *collection,
                           struct reading *reading)
{
    const struct term *const first = clause.first;
    if (entry_is_loaded(reading->entry))
        return clause_holds(clause, collection, entry_text(reading->entry));
    const struct entry_locator locator = entry_locator_of(reading->entry);
    if (locator.head && !(first->type == TERM_FACET && first->facet >= FACET_CONTEXT)) {
        int result = clause_holds(clause, collection, locator.head(locator.source));
        for (const struct term *term = first;
             result == 0 && term < clause.end && term->type == TERM_TEXT; term++)
            result = log_holds(&term->phrase, reading);
        return result;
    }
    if (!reading->pinned && !(reading->pinned = entry_pinned(reading->entry)))
        return -ENOMEM;
    return clause_holds(clause, collection, entry_text(reading->pinned));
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
    if (!reading->pinned && !(reading->pinned = entry_pinned(reading->entry)))
        return -ENOMEM;
    int result =
        speech_gather(query, collection->identity.type, entry_text(reading->pinned), &speech);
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
    const bool is_by_role = query_has_role(query) && entry_size(entry) <= ENTRY_SIZE_MAX;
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
