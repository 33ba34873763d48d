/*
 * The page of a node of a graph: its observations as a list, and its edges as [[links]].
 *
 * Such a page shows several entries. So its version is a neighbourhood: a JSON array of the node
 * and of the list of its edges' triples (save/edges.h). That stands in for the entry wherever a
 * version is kept, as in an open file or as the base of a save.
 */
#pragma once

#include "save/edges.h"
#include "save/markdown/page.h"

void neighbourhood_add(struct buffer *out, struct text node, struct text triples);
struct text neighbourhood_node(struct text neighbourhood);
struct text neighbourhood_triples(struct text neighbourhood);

void node_page_render(struct buffer *out, const struct graph *graph, struct text neighbourhood,
                      struct text id);

struct node_patch {
    const struct graph *graph;
    struct text neighbourhood; /* what the page started as */
    const struct page *page;
    /* Adds the id of the node that a link's target names. Null if that is always the target. */
    void (*resolve)(void *context, struct text target, struct buffer *id);
    void *context;
};

/*
 * Adds the node with the page's kind and observations, but its old id. Adds to `counts` the edges
 * that came and went. Refusals have a line.
 */
int node_page_patch(const struct node_patch *patch, struct buffer *node, struct edge_counts *counts,
                    struct error *error);
