/* The edges of each node of a graph, so that showing a node does not read every edge. */
#pragma once

#include "save/edges.h"

/* Start from {0}. It is filled at the first use, and must be told of every change from then on. */
struct edge_index {
    bool is_filled;
    struct map by_file;
    struct map by_node;
};

void edge_index_release(struct edge_index *index);
/* False without memory, and then the index is empty again. */
bool edge_index_fill(struct edge_index *index, struct store *store, const struct graph *graph);

/*
 * Adds the triples of a node, as a JSON array in the store's order. `id` is a JSON string. Returns
 * when they last changed without the node, or 0.
 */
int64_t edge_index_list(const struct edge_index *index, struct text id, struct buffer *out);

/* Is given the file name that a node with that id has, if there is one. */
typedef void node_visitor(void *context, const char *name);

/* Reads a changed entry of any collection again, and visits the nodes whose edges that changes. */
void edge_index_update(struct edge_index *index, struct store *store, struct entry_key key,
                       node_visitor *visit, void *context);
