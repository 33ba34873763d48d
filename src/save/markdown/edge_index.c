#include "save/markdown/edge_index.h"

#include "base/clock.h"
#include "store/lookup.h"
#include "json/edit.h"

#include <stdlib.h>
#include <sys/queue.h>

/* An edge is in the lists of both its nodes. */
struct edge_link {
    TAILQ_ENTRY(edge_link) link;
    struct indexed_node *node; /* null for the second end of a loop */
    const struct indexed_edge *edge;
};

struct indexed_edge {
    struct edge_link ends[2];
    struct buffer triple;
    char name[];
};

struct indexed_node {
    TAILQ_HEAD(, edge_link) edges;
    int64_t changed;
    char name[]; /* the natural name of its id */
};

static void edge_free(struct indexed_edge *edge)
{
    if (edge)
        buffer_release(&edge->triple);
    free(edge);
}

void edge_index_release(struct edge_index *index)
{
    size_t cursor = 0;
    for (struct indexed_edge *edge; (edge = map_next(&index->by_file, &cursor));)
        edge_free(edge);
    cursor = 0;
    for (struct indexed_node *node; (node = map_next(&index->by_node, &cursor));)
        free(node);
    map_release(&index->by_file);
    map_release(&index->by_node);
    *index = (struct edge_index){0};
}

/* Null without memory. */
static struct indexed_node *node_claim(struct edge_index *index, struct text id)
{
    const struct name name = name_of_id(id);
    const size_t size = strlen(name.string) + 1;
    struct indexed_node *node = map_get(&index->by_node, text_of(name.string));
    if (node || !map_reserve(&index->by_node, 1) || !(node = calloc(1, sizeof *node + size)))
        return node;
    TAILQ_INIT(&node->edges);
    memcpy(node->name, name.string, size);
    map_put(&index->by_node, text_of(node->name), node);
    return node;
}

/* False without memory. */
static bool edge_add(struct edge_index *index, const struct graph *graph, const char *name,
                     struct text entry)
{
    const size_t size = strlen(name) + 1;
    struct indexed_edge *const edge =
        map_reserve(&index->by_file, 1) ? calloc(1, sizeof *edge + size) : NULL;
    if (!edge)
        return false;
    memcpy(edge->name, name, size);
    map_put(&index->by_file, text_of(edge->name), edge);
    if (!triple_add_of(&edge->triple, graph, entry) || edge->triple.failed)
        return !edge->triple.failed;
    const struct edge_ends ends = triple_split(buffer_text(&edge->triple));
    struct indexed_node *const nodes[] = {node_claim(index, ends.from), node_claim(index, ends.to)};
    if (!nodes[0] || !nodes[1])
        return false;
    for (size_t i = 0; i < (nodes[0] == nodes[1] ? 1U : 2U); i++) {
        edge->ends[i] = (struct edge_link){.node = nodes[i], .edge = edge};
        TAILQ_INSERT_TAIL(&nodes[i]->edges, &edge->ends[i], link);
    }
    return true;
}

struct filling {
    struct edge_index *index;
    const struct graph *graph;
};

/* A type that is rebuilt has no unloaded entries, and a graph's types are such. */
static void edge_fill(void *context, struct entry_key key, const struct file *file)
{
    const struct filling *const filling = context;
    filling->index->is_filled &=
        edge_add(filling->index, filling->graph, key.name, entry_text(file->entry));
}

bool edge_index_fill(struct edge_index *index, struct store *store, const struct graph *graph)
{
    if (index->is_filled)
        return true;
    index->is_filled = true;
    store_visit(store, graph->edges->directory, edge_fill, &(struct filling){index, graph});
    if (!index->is_filled)
        edge_index_release(index);
    return index->is_filled;
}

int64_t edge_index_list(const struct edge_index *index, struct text id, struct buffer *out)
{
    const struct indexed_node *const node =
        id.data ? map_get(&index->by_node, text_of(name_of_id(id).string)) : NULL;
    for (const struct edge_link *end = node ? TAILQ_FIRST(&node->edges) : NULL; end;
         end = TAILQ_NEXT(end, link))
        list_add(out, buffer_text(&end->edge->triple));
    list_close(out);
    return node ? node->changed : 0;
}

static void ends_visit(const struct indexed_edge *edge, node_visitor *visit, void *context)
{
    for (size_t i = 0; edge && i < COUNT_OF(edge->ends) && edge->ends[i].node; i++) {
        edge->ends[i].node->changed = clock_now();
        visit(context, edge->ends[i].node->name);
    }
}

void edge_index_update(struct edge_index *index, struct store *store, struct entry_key key,
                       node_visitor *visit, void *context)
{
    struct identity identity;
    if (!index->is_filled || !store_describe(store, key.directory, &identity, NULL))
        return;
    const struct graph *const graph = identity.type->graph;
    struct indexed_node *const node = map_get(&index->by_node, text_of(key.name));
    if (node && graph && identity.type == graph->nodes)
        node->changed = 0;
    if (!graph || identity.type != graph->edges)
        return;
    CLEANUP(file_release) struct file file = {0};
    CLEANUP(buffer_release) struct buffer triple = {0};
    struct indexed_edge *const old = map_get(&index->by_file, text_of(key.name));
    const bool exists = store_find(store, key, &file);
    triple_add_of(&triple, graph, entry_text(file.entry));
    if (old && exists && text_equal(buffer_text(&old->triple), buffer_text(&triple)))
        return;
    map_remove(&index->by_file, text_of(key.name));
    for (size_t i = 0; old && i < COUNT_OF(old->ends) && old->ends[i].node; i++)
        TAILQ_REMOVE(&old->ends[i].node->edges, &old->ends[i], link);
    const bool is_whole = !exists || edge_add(index, graph, key.name, entry_text(file.entry));
    ends_visit(old, visit, context);
    ends_visit(map_get(&index->by_file, text_of(key.name)), visit, context);
    edge_free(old);
    if (!is_whole)
        edge_index_release(index);
}
