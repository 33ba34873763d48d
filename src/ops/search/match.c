/* Whether one entry satisfies a query. */
#include "ops/search/search.h"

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
        result = facet_visit(clause.first->facet, collection->identity.type, entry, clause_offer,
                             &clause);
        return result < 0 ? result : clause.is_found;
    }
    for (const struct term *term = clause.first; term < clause.end && result == 0; term++)
        result = term_holds(term, collection, entry);
    return result;
}

int search_matches(const struct query *query, const struct collection *collection,
                   struct entry *entry)
{
    CLEANUP(entry_drop) struct entry *pinned = NULL;
    /* The cheapest kinds of term are tested first. */
    for (enum term_type type = TERM_COLLECTION; type <= TERM_FACET; type++) {
        for (size_t i = 0; i < query->count; i++) {
            const struct term *const first = &query->terms[i];
            while (query->terms[i].has_alternative)
                i++;
            if (first->type != type)
                continue;
            const struct clause clause = {first, &query->terms[i] + 1, false};
            if (!pinned && !entry_is_loaded(entry)) {
                entry = pinned = entry_pinned(entry);
                if (!pinned)
                    return -ENOMEM;
            }
            const int result = clause_holds(clause, collection, entry_text(entry));
            if (result < 0 || (result > 0) == first->is_negated)
                return result < 0 ? result : 0;
        }
    }
    return 1;
}
