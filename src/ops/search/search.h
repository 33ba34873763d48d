/* Running a query over a store. There is no index: each search reads the stored bytes. */
#pragma once

#include "model/image.h"
#include "ops/search/query.h"

/* An entry in its image, which must outlive the hit. */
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

struct hit hit_of(const struct collection *collection, size_t index);
/* False without memory. */
bool hits_add(struct hits *hits, struct hit hit);
void hits_release(struct hits *hits);
/* Entries without a time come last. Among equals, the later in the store comes first. */
void hits_sort_newest_first(struct hits *hits);

/* 1 if the entry matches, 0 if not, or -ENOMEM. */
int search_matches(const struct query *query, const struct collection *collection,
                   const struct entry *entry);
/* Adds the matches, in the store's order. A large store takes threads. Fails only with -ENOMEM. */
int search_run(const struct query *query, const struct image *image, struct hits *hits);
