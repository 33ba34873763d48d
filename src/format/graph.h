/* A store whose entries are the nodes and the edges of a graph. A node's id is its title. */
#pragma once

#include "format/entry_type.h"

/* The strings are paths for json_get. A node's list of observations is its type's `facts`. */
struct graph {
    const struct entry_type *nodes;
    const char *kind;         /* what sort of thing a node stands for */
    const char *default_kind; /* plain text, for a new node that does not say */

    const struct entry_type *edges;
    const char *from; /* the id of a node, as is `to` */
    const char *to;
    const char *label;
};

/* The graph whose nodes have this type, or null. */
static inline const struct graph *graph_of_nodes(const struct entry_type *type)
{
    return type->graph && type->graph->nodes == type ? type->graph : NULL;
}
