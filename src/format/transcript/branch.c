#include "format/transcript/branch.h"

#include "base/map.h"
#include "json/value.h"

#include <stdlib.h>

struct node {
    uint64_t digest; /* of the id, which may be spelled in several ways */
    struct text id;
    struct text value;
    struct node *parent;
    struct node *next; /* down the branch */
    bool has_child;
    bool is_on_branch;
};

struct tree {
    struct node *nodes;
    size_t count;
    size_t capacity;
    struct map by_digest;
};

static void tree_release(struct tree *tree)
{
    free(tree->nodes);
    map_release(&tree->by_digest);
}

static struct node *tree_find(const struct tree *tree, struct text id)
{
    const uint64_t digest = json_digest(id);
    struct node *const node = map_get(&tree->by_digest, MAP_KEY(digest));
    return node && json_equal(node->id, id) ? node : NULL;
}

static bool tree_read(struct tree *tree, struct text nodes, const char *parent_path)
{
    for (struct json_cursor at = json_cursor(nodes); at.is_object && json_next(&at);)
        if (!ARRAY_APPEND(
                tree->nodes, tree->count, tree->capacity,
                (struct node){.digest = json_digest(at.key), .id = at.key, .value = at.value}))
            return false;
    for (size_t i = 0; i < tree->count; i++)
        if (!map_put(&tree->by_digest, MAP_KEY(tree->nodes[i].digest), &tree->nodes[i]))
            return false;
    for (size_t i = 0; i < tree->count; i++) {
        struct node *const node = &tree->nodes[i];
        node->parent = tree_find(tree, json_get(node->value, parent_path));
        if (node->parent)
            node->parent->has_child = true;
    }
    return true;
}

/* In a tree that is all cycles, the first node. */
static struct node *tree_last_leaf(const struct tree *tree)
{
    size_t index = tree->count - 1;
    while (index > 0 && tree->nodes[index].has_child)
        index--;
    return &tree->nodes[index];
}

bool branch_add(struct turns *turns, struct text nodes, struct text current,
                const char *parent_path, void (*add)(struct turns *turns, struct text node))
{
    CLEANUP(tree_release) struct tree tree = {0};
    turns->failed |= !tree_read(&tree, nodes, parent_path);
    if (turns->failed || tree.count == 0)
        return false;
    struct node *const end = tree_find(&tree, current);
    struct node *top = NULL;
    for (struct node *node = end ? end : tree_last_leaf(&tree); node && !node->is_on_branch;
         node = node->parent) {
        node->is_on_branch = true;
        node->next = top;
        top = node;
    }
    for (const struct node *node = top; node; node = node->next)
        add(turns, node->value);
    return true;
}
