/* A store's entries, grouped by the values of one facet, such as tag, session or month. */
#pragma once

#include "ops/search/search.h"

struct group {
    char *name;          /* the value, as a directory's name */
    struct buffer value; /* plain text */
    struct hits hits;    /* in the store's order, each entry once */
    size_t index;        /* in `items` */
};

/* Start from {0}. The image must outlive the groups. */
struct groups {
    struct group **items; /* in the order of their first entries, until sorted */
    size_t count;
    size_t capacity;
    struct map by_name;
};

/* The group of FACET_MONTH for entries that have no time. */
#define GROUP_UNDATED "undated"

/* Fails only with -ENOMEM. Release the groups either way. */
int groups_build(struct groups *groups, const struct image *image, enum facet facet);
void groups_release(struct groups *groups);
/* Null if there is none. */
const struct group *groups_find(const struct groups *groups, const char *name);

typedef int group_order(const struct group *a, const struct group *b);
void groups_sort(struct groups *groups, group_order *order);
