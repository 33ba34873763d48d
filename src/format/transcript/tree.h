/* Chats whose messages are a list or a tree, as a chat_type describes them. */
#pragma once

#include "format/transcript/chat_type.h"
#include "format/transcript/turns.h"

/*
 * Adds the turns from the root down to the current node. A cycle ends the way up, and so does a
 * missing parent, except in an array, where the node before stands in for it. False, with nothing
 * added, if the entry has no place for nodes.
 */
bool tree_add(struct turns *turns, const struct chat_type *chat, struct text entry);
/* Makes every EDIT_REMOVE and EDIT_INSERT. */
int tree_restructure(struct editing *editing, const struct chat_type *chat);
/* Warns of links to missing messages, and of a cycle on the current branch. */
void tree_inspect(const struct chat_type *chat, struct text entry, const struct reporter *reporter);

/* The rest is shared by the files that implement those. */

struct tree_node {
    struct text value;
    struct text id;
    struct text copy; /* the same node in the chat's `copy` */
    uint64_t digest;  /* of the id, which may be spelled in several ways */
    struct tree_node *parent;
    struct tree_node *first_child;
    struct tree_node *next; /* down the branch */
    size_t child_count;
    size_t turn_count; /* of the transcript, once the node was added to it */
    bool is_on_branch;
    bool is_visited;
};

/* Start from {0}. */
struct tree {
    struct text container; /* of the nodes; missing if the entry has none */
    struct tree_node *nodes;
    size_t count;
    size_t capacity;
    struct map by_digest;
    bool is_linked; /* the nodes name their parents, and are more than a list */
    bool is_nested;
    size_t root_count;
    size_t leaf_count;
    struct tree_node *top; /* of the current branch; both are null if there are no nodes */
    struct tree_node *end;
};

void tree_release(struct tree *tree);
/* False without memory. */
bool tree_read(struct tree *tree, const struct chat_type *chat, struct text entry);
/* The container that tree_read would take. */
struct text tree_container(const struct chat_type *chat, struct text entry);
