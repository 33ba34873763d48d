#include "format/transcript/tree.h"

#include "base/utf8.h"
#include "format/common.h"
#include "format/transcript/message.h"
#include "json/string.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ID_SHOWN = 80
};

void tree_release(struct tree *tree)
{
    free(tree->nodes);
    map_release(&tree->by_digest);
    *tree = (struct tree){0};
}

static struct tree_node *tree_find(const struct tree *tree, struct text id)
{
    const uint64_t digest = json_digest(id);
    struct tree_node *const node = id.data ? map_get(&tree->by_digest, MAP_KEY(digest)) : NULL;
    return node && json_equal(node->id, id) ? node : NULL;
}

/* The same, but first tries the node with this number, which spares most of the hashing. */
static struct tree_node *tree_find_near(const struct tree *tree, struct text id, size_t near)
{
    const bool ids_differ = tree->by_digest.count == tree->count;
    return ids_differ && near < tree->count && text_equal(tree->nodes[near].id, id)
               ? &tree->nodes[near]
               : tree_find(tree, id);
}

struct text tree_container(const struct chat_type *chat, struct text entry)
{
    struct text empty = TEXT_NONE;
    for (size_t i = 0; i < COUNT_OF(chat->nodes) && chat->nodes[i]; i++) {
        const struct text nodes = json_get(entry, chat->nodes[i]);
        if (!(json_type(nodes) & (chat->parent ? JSON_ARRAY | JSON_OBJECT : JSON_ARRAY)))
            continue;
        struct json_cursor first = json_cursor(nodes);
        if (json_next(&first))
            return nodes;
        empty = empty.data ? empty : nodes;
    }
    return empty;
}

static bool append_nodes(struct tree *tree, const struct chat_type *chat, struct text container)
{
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        struct text id = at.is_object ? at.key : json_get(at.value, chat->id);
        if (!(json_type(id) & (JSON_STRING | JSON_NUMBER)))
            id = TEXT_NONE;
        if (json_type(at.value) == JSON_OBJECT &&
            !ARRAY_APPEND(tree->nodes, tree->count, tree->capacity,
                          (struct tree_node){at.value, id, .digest = json_digest(id)}))
            return false;
    }
    return true;
}

/* Some owners give a first message the nil UUID as its parent, or that with a version. */
static bool means_none(struct text parent)
{
    return json_type(parent) != JSON_NUMBER &&
           (json_string_inside(parent).size == 0 || common_starts_with(parent, "00000000-0000-"));
}

static void link_nodes(struct tree *tree, const struct chat_type *chat)
{
    const bool is_array = json_type(tree->container) == JSON_ARRAY;
    tree->is_linked = chat->parent && (!is_array || tree->count == 0);
    for (size_t i = 0; i < tree->count; i++) {
        struct tree_node *const node = &tree->nodes[i];
        const struct text parent = json_get(node->value, chat->parent);
        node->parent = tree_find_near(tree, parent, i - 1);
        tree->is_linked |= node->parent || (tree->count == 1 && parent.data);
        if (!node->parent && is_array && i > 0 && (!parent.data || !means_none(parent)))
            node->parent = node - 1;
    }
    for (size_t i = 0; i < tree->count; i++) {
        struct tree_node *const node = &tree->nodes[i];
        if (!tree->is_linked && i > 0)
            node->parent = node - 1;
        if (!node->parent)
            tree->root_count++;
        else if (node->parent->child_count++ == 0)
            node->parent->first_child = node;
    }
}

/* In a tree that is all cycles, the first node. */
static struct tree_node *last_leaf(struct tree *tree)
{
    struct tree_node *last = tree->nodes;
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->nodes[i].child_count == 0) {
            last = &tree->nodes[i];
            tree->leaf_count++;
        }
    }
    return last;
}

/*
 * The order of an object's members means nothing, so there the last leaf is found from the root, by
 * the last of each list of children. Null if the lists do not lead to a leaf.
 */
static struct tree_node *last_listed_leaf(const struct tree *tree, const struct chat_type *chat,
                                          struct tree_node *node)
{
    for (size_t steps = 0; node->parent && steps < tree->count; steps++)
        node = node->parent;
    if (node->parent)
        return NULL;
    while (node && node->child_count > 0) {
        struct tree_node *last = NULL;
        for (struct json_cursor at = json_cursor(json_get(node->value, chat->children));
             json_next(&at);) {
            struct tree_node *const child = tree_find(tree, at.value);
            last = child && child->parent == node ? child : last;
        }
        node = last;
    }
    return node;
}

/* Chains `node` and its ancestors that were not visited by `next`, and returns the topmost. */
static struct tree_node *climb(struct tree_node *node)
{
    struct tree_node *top = NULL;
    for (; node && !node->is_visited; node = node->parent) {
        node->is_visited = true;
        node->next = top;
        top = node;
    }
    return top;
}

bool tree_read(struct tree *tree, const struct chat_type *chat, struct text entry)
{
    tree->container = tree_container(chat, entry);
    if (!append_nodes(tree, chat, tree->container))
        return false;
    const size_t outer_count = tree->count;
    for (size_t i = 0; chat->nested && i < tree->count; i++)
        if (!append_nodes(tree, chat, json_get(tree->nodes[i].value, chat->nested)))
            return false;
    tree->is_nested = tree->count > outer_count;
    if (!map_reserve(&tree->by_digest, tree->count))
        return false;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->nodes[i].id.data &&
            !map_put(&tree->by_digest, MAP_KEY(tree->nodes[i].digest), &tree->nodes[i]))
            return false;
    link_nodes(tree, chat);
    const struct text copies = json_get(entry, chat->copy);
    for (struct json_cursor at = json_cursor(copies);
         copies.data != tree->container.data && json_next(&at);) {
        struct tree_node *const node = tree_find(tree, json_get(at.value, chat->id));
        if (node)
            node->copy = at.value;
    }
    if (tree->count == 0)
        return true;
    struct tree_node *const leaf = last_leaf(tree);
    tree->end = tree_find_near(tree, json_get(entry, chat->current), tree->count - 1);
    if (!tree->end && json_type(tree->container) == JSON_OBJECT)
        tree->end = last_listed_leaf(tree, chat, leaf);
    if (!tree->end)
        tree->end = leaf;
    tree->top = climb(tree->end);
    for (struct tree_node *node = tree->top; node; node = node->next)
        node->is_on_branch = true;
    return true;
}

static void add_node(struct turns *turns, const struct chat_type *chat, struct tree_node *node)
{
    turns->node = node->value;
    turns->id = node->id;
    turns->copy = node->copy;
    turns->markup = chat->markup;
    (chat->add_node ? chat->add_node : message_add)(turns, node->value);
    node->turn_count = turns->transcript->turn_count;
}

static void remark_branches(struct turns *turns, size_t count)
{
    char remark[48];
    (void)snprintf(remark, sizeof remark, "%zu other branch%s", count, count > 1 ? "es" : "");
    if (count > 0 && !turns->is_full)
        turns_add_remark(turns, text_of(remark));
}

/* The turn that has other versions says so. If its node shows no turn, the next one does. */
static void add_branch(struct turns *turns, const struct chat_type *chat, const struct tree *tree)
{
    size_t others = 0;
    for (struct tree_node *node = tree->top; node; node = node->next) {
        const size_t before = turns->transcript->turn_count;
        add_node(turns, chat, node);
        others += node->parent ? node->parent->child_count - 1 : tree->root_count - 1;
        if (node->turn_count > before) {
            remark_branches(turns, others);
            others = 0;
        }
    }
    const bool is_cycle = tree->top && tree->top->parent;
    remark_branches(turns, others + (tree->end && !is_cycle ? tree->end->child_count : 0));
}

static void add_other_branches(struct turns *turns, const struct chat_type *chat, struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        struct tree_node *node = climb(&tree->nodes[i]);
        if (!node)
            continue;
        turns->starts_branch = true;
        turns->branch_after = node->parent ? node->parent->turn_count : 0;
        for (; node; node = node->next ? node->next : climb(node->first_child))
            add_node(turns, chat, node);
    }
}

bool tree_add(struct turns *turns, const struct chat_type *chat, struct text entry)
{
    CLEANUP(tree_release) struct tree tree = {0};
    if (!tree_read(&tree, chat, entry)) {
        turns->failed = true;
        return true;
    }
    add_branch(turns, chat, &tree);
    if (turns->is_full)
        add_other_branches(turns, chat, &tree);
    turns->node = turns->id = turns->copy = TEXT_NONE;
    turns->markup = NULL;
    return tree.container.data != NULL;
}

static void inspect_link(const struct tree *tree, struct text id, size_t near, const char *path,
                         const char *remedy, const struct reporter *reporter)
{
    if (tree_find_near(tree, id, near) || means_none(id))
        return;
    const struct text shown =
        utf8_cut(json_type(id) == JSON_STRING ? json_string_inside(id) : id, ID_SHOWN);
    reporter_printf(reporter, id.data, true,
                    "the branch is broken, since \"%s\" names the missing message \"%.*s\"; %s",
                    path, (int)shown.size, shown.data, remedy);
}

void tree_inspect(const struct chat_type *chat, struct text entry, const struct reporter *reporter)
{
    CLEANUP(tree_release) struct tree tree = {0};
    if (!chat->parent || !tree_read(&tree, chat, entry))
        return;
    for (size_t i = 0; i < tree.count; i++) {
        const struct text node = tree.nodes[i].value;
        /*
         * Nothing is missing before the first of a list, whatever it names. Only in a list can a
         * node have a parent that it does not name.
         */
        if (json_type(tree.container) == JSON_OBJECT ? !tree.nodes[i].parent : i > 0)
            inspect_link(&tree, json_get(node, chat->parent), i - 1, chat->parent,
                         "name the message that this one follows", reporter);
        for (struct json_cursor at = json_cursor(json_get(node, chat->children)); json_next(&at);)
            inspect_link(&tree, at.value, i + 1, chat->children, "take it off the list", reporter);
    }
    inspect_link(&tree, json_get(entry, chat->current), tree.count - 1, chat->current,
                 "name the last message", reporter);
    if (tree.top && tree.top->parent)
        reporter_printf(reporter, tree.top->value.data, true,
                        "the branch is broken, since this message follows one that follows it; "
                        "change its \"%s\"",
                        chat->parent);
}
