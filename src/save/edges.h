/*
 * Changing the edges of a graph (format/graph.h) along with one of its nodes.
 *
 * An edge is known by its triple: the JSON text ["from","label","to"], always spelled the same way.
 */
#pragma once

#include "base/map.h"
#include "format/graph.h"
#include "save/session_cache.h"
#include "store/mutation.h"

/* Plain texts. */
struct edge_ends {
    struct text from;
    struct text label;
    struct text to;
};

void triple_add(struct buffer *out, struct edge_ends ends);
/* Adds the triple of an entry. False, with nothing added, if it is not a well-formed edge. */
bool triple_add_of(struct buffer *out, const struct graph *graph, struct text edge);

/* The strings of a triple, as JSON values. */
struct edge_ends triple_split(struct text triple);

/* How many of each edge are to be added, or removed if negative. Start from {0}. */
struct edge_counts {
    struct map by_triple;
    struct edge_count *first; /* in the order of their first mention */
    struct edge_count *last;
    bool failed;
};

void edge_counts_add(struct edge_counts *counts, struct text triple, int count);
/* Adds a JSON array of the triples that were added, with one id, a JSON string, made another. */
void edge_counts_list(const struct edge_counts *counts, struct text old_id, struct text new_id,
                      struct buffer *out);
void edge_counts_release(struct edge_counts *counts);

/* The saves that follow from that of a node. Start from {0}. */
struct edge_saves {
    struct edge_save *items;
    size_t count;
    size_t capacity;
};

void edge_saves_release(struct edge_saves *saves);
/* Valid until the next change to `saves`. */
struct save edge_saves_get(const struct edge_saves *saves, size_t index);

struct node_change {
    const struct graph *graph;
    struct text old_id; /* JSON strings; they differ if the node is being renamed */
    struct text new_id;
    struct edge_counts *counts; /* their triples have the old id; may be null; is used up */
    struct session_cache *sessions;
};

/* An edge that the store has already is not added again. */
int edge_saves_plan(struct store *store, const struct node_change *change, struct edge_saves *saves,
                    struct error *error);
