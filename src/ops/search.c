#include "ops/search.h"

#include "json/string.h"

#include <stdlib.h>

struct hit hit_of(const struct collection *collection, size_t index)
{
    struct hit hit = {collection, collection->items[index].entry, index, false, 0};
    hit.has_time = kind_time(collection->identity.kind, entry_text(hit.entry), &hit.time);
    return hit;
}

bool hits_add(struct hits *hits, struct hit hit)
{
    if (!ARRAY_RESERVE(hits->items, hits->capacity, hits->count + 1))
        return false;
    hits->items[hits->count++] = hit;
    return true;
}

void hits_release(struct hits *hits)
{
    free(hits->items);
    *hits = (struct hits){0};
}

static int hit_compare(const void *left, const void *right)
{
    const struct hit *const a = left, *const b = right;
    if (a->has_time != b->has_time)
        return a->has_time ? -1 : 1;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    if (a->collection != b->collection)
        return a->collection > b->collection ? -1 : 1;
    return (a->index < b->index) - (a->index > b->index);
}

void hits_sort_newest_first(struct hits *hits)
{
    if (hits->count > 0)
        qsort(hits->items, hits->count, sizeof *hits->items, hit_compare);
}

/* A filter's values, and whether the entry has one of them. */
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

static int title_holds(const struct term *term, const struct kind *kind, struct text entry)
{
    if (!kind->label)
        return phrase_find(&term->phrase, kind_title(kind, entry)).data != NULL;
    CLEANUP(buffer_release) struct buffer label = {0};
    CLEANUP(buffer_release) struct buffer quoted = {0};
    kind->label(entry, &label);
    json_quote(&quoted, buffer_text(&label));
    if (label.failed || quoted.failed)
        return -ENOMEM;
    return phrase_find(&term->phrase, buffer_text(&quoted)).data != NULL;
}

static int term_holds(const struct term *term, const struct collection *collection,
                      struct text entry)
{
    const struct kind *const kind = collection->identity.kind;
    int64_t moment = 0;
    if (term->type == TERM_TEXT)
        return phrase_find(&term->phrase, entry).data != NULL;
    if (term->type == TERM_TITLE)
        return title_holds(term, kind, entry);
    if (term->type == TERM_COLLECTION)
        return phrase_equals(&term->phrase, text_of(collection->directory.string));
    return kind_time(kind, entry, &moment) &&
           (moment < term->moment) == (term->type == TERM_BEFORE);
}

static int clause_holds(struct clause clause, const struct collection *collection,
                        struct text entry)
{
    int result = 0;
    if (clause.first->type == TERM_FACET) {
        result = facet_visit(clause.first->facet, collection->identity.kind, entry, clause_offer,
                             &clause);
        return result < 0 ? result : clause.is_found;
    }
    for (const struct term *term = clause.first; term < clause.end && result == 0; term++)
        result = term_holds(term, collection, entry);
    return result;
}

int search_matches(const struct query *query, const struct collection *collection,
                   const struct entry *entry)
{
    for (enum term_type type = TERM_COLLECTION; type <= TERM_FACET; type++) {
        for (size_t i = 0; i < query->count; i++) {
            const struct term *const first = &query->terms[i];
            while (query->terms[i].has_alternative)
                i++;
            if (first->type != type)
                continue;
            const struct clause clause = {first, &query->terms[i] + 1, false};
            const int result = clause_holds(clause, collection, entry_text(entry));
            if (result < 0 || (result > 0) == first->is_negated)
                return result < 0 ? result : 0;
        }
    }
    return 1;
}

int search_run(const struct query *query, const struct image *image, struct hits *hits)
{
    for (size_t i = 0; i < image->count; i++) {
        const struct collection *const collection = &image->collections[i];
        for (size_t index = 0; index < collection->count; index++) {
            const int result = search_matches(query, collection, collection->items[index].entry);
            if (result < 0 || (result > 0 && !hits_add(hits, hit_of(collection, index))))
                return -ENOMEM;
        }
    }
    return 0;
}
