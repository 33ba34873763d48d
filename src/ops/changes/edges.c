#include "ops/changes/edges.h"

#include "format/graph.h"
#include "store/lookup.h"
#include "json/value.h"

/* The node's cell, if the revision takes it away. */
static const struct cell *lost_node(const struct revision *revision, const struct collection *nodes,
                                    struct text id)
{
    if (json_type(id) != JSON_STRING)
        return NULL;
    const struct cell *const cell =
        revision_find(revision, (struct entry_key){nodes->directory.string, name_of_id(id).string});
    return cell && cell->present.entry && !cell->planned ? cell : NULL;
}

/* The edges as the mount shows them. */
struct gathered {
    struct collection edges;
    bool failed;
};

static void gathered_release(struct gathered *gathered)
{
    collection_release(&gathered->edges);
}

static void edge_gather(void *context, struct entry_key key, const struct file *file)
{
    struct gathered *const gathered = context;
    (void)key;
    if (file->entry && !collection_add_item(&gathered->edges, (struct item){file->entry, 0}))
        gathered->failed = true;
}

static int edges_check(struct revision *revision, const struct collection *nodes,
                       const char *directory, struct error *error)
{
    const struct graph *const graph = nodes->identity.type->graph;
    CLEANUP(gathered_release) struct gathered gathered = {0};
    store_visit(revision->store, directory, edge_gather, &gathered);
    if (gathered.failed)
        return error_no_memory(error);
    const struct collection *const edges = &gathered.edges;
    for (size_t i = 0; i < edges->count; i++) {
        CLEANUP(entry_drop) struct entry *edge = entry_ref(edges->items[i].entry);
        const struct entry_key key = {directory, entry_name(edge)};
        const struct cell *const own = revision_find(revision, key);
        if (own && own->planned != own->present.entry)
            continue;
        if (entry_pin(&edge, error) < 0)
            return error->code;
        const struct cell *node =
            lost_node(revision, nodes, json_get(entry_text(edge), graph->from));
        if (!node)
            node = lost_node(revision, nodes, json_get(entry_text(edge), graph->to));
        CLEANUP(buffer_release) struct buffer text = {0};
        if (node)
            buffer_printf(&text, "the name goes, but %s/%s still refers to it", key.directory,
                          entry_name(edges->items[i].entry));
        if (node && revision_remark(revision, node->key, true, buffer_string(&text), error) < 0)
            return error->code;
    }
    return 0;
}

int revision_check_edges(struct revision *revision, struct error *error)
{
    CLEANUP(image_drop) struct image *image = store_file_image(revision->store);
    const struct collection *const end = image->collections + image->count;
    for (const struct collection *nodes = image->collections; nodes < end; nodes++) {
        const struct graph *const graph = graph_of_nodes(nodes->identity.type);
        for (const struct collection *edges = image->collections; graph && edges < end; edges++)
            if (edges->identity.type == graph->edges &&
                edges_check(revision, nodes, edges->directory.string, error) < 0)
                return error->code;
    }
    return 0;
}
