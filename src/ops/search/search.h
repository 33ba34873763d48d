/*
 * Running a query over a store. A search reads the entries' stored JSON.
 *
 * How the files of this folder fit together, from the outside in:
 *
 *   query.c           parses the query into terms
 *   search.c          divides the entries among threads, and collects the hits
 *   match.c           tests one entry against the terms
 *   speech.c          picks out what the speakers of a "role:" filter said
 *   phrase.c          finds the text of one term in an entry
 *   casefold.c        makes text comparable, whatever its case, normal form and escapes
 *   prefilter.c       works out which bytes can begin a match of a phrase
 *   prefilter_scan.c  skips to such bytes with SIMD, so that little text has to be case folded
 *   gram_filter.c     tells that a log cannot hold a phrase, so that its file need not be read
 *   indexer.c         makes those filters in the background
 *   excerpt.c         shows a hit's match in its context
 *
 * Two more files select entries without a query: lookup.c by name or id, and groups.c by tag,
 * session or month. Which strings count as text is decided in format/text_fields.h.
 */
#pragma once

#include "model/image.h"
#include "ops/search/query.h"

/*
 * An entry that was selected. It points into an image, which must outlive it. It may be unloaded.
 */
struct hit {
    const struct collection *collection;
    struct entry *entry;
    size_t index; /* in the collection */
    bool has_time;
    int64_t time;
};

/* Start from {0}. */
struct hits {
    struct hit *items;
    size_t count;
    size_t capacity;
};

/* The hit for the entry at `index`, with its time filled in. */
struct hit hit_of(const struct collection *collection, size_t index);
/* False without memory. */
bool hits_add(struct hits *hits, struct hit hit);
void hits_release(struct hits *hits);
/* Entries without a time come last. At equal times, the later one in the store comes first. */
void hits_sort_newest_first(struct hits *hits);

/* 1 if the entry matches, 0 if not, or -ENOMEM. */
int search_matches(const struct query *query, const struct collection *collection,
                   struct entry *entry);
/*
 * Adds the entries that match, in the store's order. A large store is searched by several threads.
 * Fails only with -ENOMEM.
 */
int search_run(const struct query *query, const struct image *image, struct hits *hits);
