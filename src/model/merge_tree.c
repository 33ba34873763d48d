#include "model/merge_tree.h"

#include "base/map.h"
#include "json/edit.h"
#include "json/value.h"

#include <stdlib.h>

struct node {
    uint64_t digest; /* of the id */
    struct text key; /* missing if the messages are in an array */
    struct text id;
    struct text value;
    /* For a message of the base. `heir` is the id of its nearest ancestor that is not deleted. */
    bool is_deleted;
    struct text heir;
    struct buffer adopted; /* a list of the ids that become its children */
};

/* The messages of one version. */
struct nodes {
    struct text container;
    struct node *items;
    size_t count;
    struct map by_digest;
};

static void nodes_release(struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        buffer_release(&nodes->items[i].adopted);
    free(nodes->items);
    map_release(&nodes->by_digest);
}

/* False without memory. */
static bool nodes_read(struct nodes *nodes, const struct message_tree *tree, struct text entry)
{
    nodes->container = json_get(entry, tree->nodes);
    nodes->items = calloc(json_count(nodes->container) + 1, sizeof *nodes->items);
    for (struct json_cursor at = json_cursor(nodes->container); nodes->items && json_next(&at);) {
        const struct text id =
            at.is_object ? at.key : json_get(at.value, tree->id ? tree->id : "id");
        struct node *const node = &nodes->items[nodes->count++];
        *node =
            (struct node){.digest = json_digest(id), .key = at.key, .id = id, .value = at.value};
        if (id.data && !map_put(&nodes->by_digest, MAP_KEY(node->digest), node))
            return false;
    }
    return nodes->items != NULL;
}

static struct node *nodes_find(const struct nodes *nodes, struct text id)
{
    const uint64_t digest = json_digest(id);
    struct node *const node = map_get(&nodes->by_digest, MAP_KEY(digest));
    return node && json_equal(node->id, id) ? node : NULL;
}

static struct node *deleted_find(const struct nodes *base, struct text id)
{
    struct node *const node = nodes_find(base, id);
    return node && node->is_deleted ? node : NULL;
}

static bool differs_beyond_links(const struct message_tree *tree, struct text a, struct text b)
{
    CLEANUP(buffer_release) struct buffer left = buffer_of(a), right = buffer_of(b);
    const char *const links[] = {tree->parent, tree->children};
    for (size_t i = 0; i < COUNT_OF(links) && links[i]; i++) {
        json_remove(&left, links[i]);
        json_remove(&right, links[i]);
    }
    return left.failed || right.failed ||
           json_digest_unordered(json_document(&left)) !=
               json_digest_unordered(json_document(&right));
}

/* Follows each chain of deleted messages upwards once. In a cycle, the heir is null. */
static void heirs_find(const struct message_tree *tree, const struct nodes *base)
{
    for (struct node *start = base->items; start < base->items + base->count; start++) {
        struct text heir = start->id;
        size_t length = 0;
        struct node *node = NULL;
        for (; (node = deleted_find(base, heir)) && !node->heir.data; length++) {
            node->heir = TEXT("null");
            heir = json_get(node->value, tree->parent);
        }
        heir = node ? node->heir : heir.data ? heir : TEXT("null");
        for (struct text id = start->id; length > 0; length--) {
            node = deleted_find(base, id);
            node->heir = heir;
            id = json_get(node->value, tree->parent);
        }
    }
}

/* Adds a message with its links to deleted ones mended. */
static void add_node(struct buffer *out, const struct message_tree *tree, const struct nodes *base,
                     struct node *node)
{
    CLEANUP(buffer_release) struct buffer mended = buffer_of(node->value), children = {0};
    const struct node *const parent = deleted_find(base, json_get(node->value, tree->parent));
    if (parent)
        json_set(&mended, tree->parent, parent->heir);
    const struct text listed = json_get(node->value, tree->children);
    for (struct json_cursor at = json_cursor(listed); json_next(&at);)
        if (!deleted_find(base, at.value))
            list_add(&children, at.value);
    const struct text adopted = list_close(&node->adopted);
    for (struct json_cursor at = json_cursor(node->adopted.failed ? TEXT_NONE : adopted);
         json_next(&at);)
        list_add(&children, at.value);
    if (json_type(listed) == JSON_ARRAY)
        list_store(&children, &mended, tree->children);
    buffer_add(out, buffer_text(&mended));
    out->failed |= mended.failed || node->adopted.failed;
}

static bool lists_child(const struct message_tree *tree, const struct node *node, struct text id)
{
    for (struct json_cursor at = json_cursor(json_get(node->value, tree->children));
         json_next(&at);)
        if (json_equal(at.value, id))
            return true;
    return false;
}

/* Makes `pruned`, a copy of `entry`, into that version without the deleted messages. */
static void version_prune(const struct message_tree *tree, const struct nodes *base,
                          const struct nodes *own, struct text entry, struct buffer *pruned)
{
    struct node *const end = own->items + own->count;
    for (const struct node *node = own->items; node < end; node++) {
        const struct node *const parent = deleted_find(base, json_get(node->value, tree->parent));
        struct node *const heir = parent ? nodes_find(own, parent->heir) : NULL;
        if (heir && node->id.data && !deleted_find(base, node->id) &&
            !lists_child(tree, heir, node->id))
            list_add(&heir->adopted, node->id);
    }
    CLEANUP(buffer_release) struct buffer kept = {0};
    buffer_add_byte(&kept, own->container.data[0]);
    for (struct node *node = own->items; node < end; node++) {
        if (deleted_find(base, node->id))
            continue;
        buffer_add_string(&kept, kept.size > 1 ? "," : "");
        buffer_add(&kept, node->key);
        buffer_add_string(&kept, node->key.data ? ":" : "");
        add_node(&kept, tree, base, node);
    }
    buffer_add_byte(&kept, text_end(own->container)[-1]);
    json_set_built(pruned, tree->nodes, &kept);
    const struct node *const current = deleted_find(base, json_get(entry, tree->current));
    if (current)
        json_set(pruned, tree->current, current->heir);
}

size_t merge_tree_prune(const struct message_tree *tree, struct buffer documents[3],
                        enum json_merge_strategy winner)
{
    CLEANUP(nodes_release) struct nodes base = {0}, ours = {0}, theirs = {0};
    struct nodes *const versions[] = {&base, &ours, &theirs};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        documents[i].failed =
            documents[i].failed || !nodes_read(versions[i], tree, json_document(&documents[i]));
        if (documents[i].failed ||
            !(json_type(versions[i]->container) & (JSON_OBJECT | JSON_ARRAY)))
            return 0;
    }
    size_t deleted = 0, conflicts = 0;
    for (struct node *node = base.items; node < base.items + base.count; node++) {
        const struct node *const our = nodes_find(&ours, node->id);
        const struct node *const their = nodes_find(&theirs, node->id);
        if (!node->id.data || (our && their))
            continue;
        const struct node *const kept = our ? our : their;
        const bool is_contested = kept && differs_beyond_links(tree, node->value, kept->value);
        node->is_deleted = !is_contested || winner == (our ? JSON_MERGE_THEIRS : JSON_MERGE_OURS);
        deleted += node->is_deleted;
        conflicts += node->is_deleted && is_contested;
    }
    if (deleted == 0)
        return 0;
    heirs_find(tree, &base);
    /* The nodes point into the documents, so those are replaced last. */
    struct buffer pruned[COUNT_OF(versions)];
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        const struct text entry = json_document(&documents[i]);
        pruned[i] = buffer_of(entry);
        version_prune(tree, &base, versions[i], entry, &pruned[i]);
    }
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        buffer_release(&documents[i]);
        documents[i] = pruned[i];
    }
    return conflicts;
}
