/*
 * Removing and inserting turns. The edits are made to a chain of the current branch's nodes, and
 * then each link that differs from the stored one is written. Other branches keep their messages:
 * one that followed a removed node follows the nearest node before that.
 */
#include "format/common.h"
#include "format/transcript/tree.h"
#include "json/edit.h"
#include "json/string.h"

#include <assert.h>
#include <stdlib.h>

/* A node of the tree, or one that is inserted. */
struct link {
    const struct tree_node *node; /* null if it is new */
    const struct edit *edit;      /* that inserts it */
    struct text id;
    struct quoted_uuid new_id;
    bool is_removed;
    struct link *next;     /* down the chain, which still holds removed nodes */
    struct link *tail;     /* the last that was inserted after it */
    struct link *parent;   /* after the edits; for a removed node, who takes its children */
    struct link *child;    /* on the branch, after the edits */
    struct link *adopted;  /* the first child that it takes from removed nodes */
    struct link *sibling;  /* the next of those */
    struct text before[2]; /* the stored node, and the stored copy, that a new one goes before */
};

struct chain {
    struct editing *editing;
    const struct chat_type *chat;
    struct tree tree;
    struct link *links; /* the tree's nodes in their order, and then the new ones */
    size_t count;
    struct link head;    /* stands before the first node */
    struct link *end;    /* the last after the edits, or `head` */
    struct map by_value; /* the links on the branch, by the address of their node's text */
    struct text no_parent;
};

static void chain_release(struct chain *chain)
{
    tree_release(&chain->tree);
    free(chain->links);
    map_release(&chain->by_value);
}

static struct link *link_of(struct chain *chain, const struct tree_node *node)
{
    return node ? &chain->links[node - chain->tree.nodes] : NULL;
}

static bool chain_read(struct chain *chain)
{
    struct tree *const tree = &chain->tree;
    if (!tree_read(tree, chain->chat, chain->editing->transcript->entry))
        return false;
    chain->links = calloc(tree->count + chain->editing->count, sizeof *chain->links);
    if (!chain->links)
        return false;
    for (; chain->count < tree->count; chain->count++) {
        const struct tree_node *const node = &tree->nodes[chain->count];
        struct link *const link = &chain->links[chain->count];
        *link = (struct link){node, .id = node->id, .next = link_of(chain, node->next)};
        if (node->is_on_branch && !map_put(&chain->by_value, MAP_KEY(node->value.data), link))
            return false;
    }
    chain->head.next = link_of(chain, tree->top);
    const struct text stored = tree->top && !tree->top->parent
                                   ? json_get(tree->top->value, chain->chat->parent)
                                   : TEXT_NONE;
    chain->no_parent =
        stored.data ? stored : text_of(chain->chat->no_parent ? chain->chat->no_parent : "null");
    return true;
}

static struct link *link_of_turn(const struct chain *chain, const struct turn *turn)
{
    return turn && turn->role.size > 0 ? map_get(&chain->by_value, MAP_KEY(turn->node.data)) : NULL;
}

/* The link that a new first turn follows. Leading nodes, such as an empty root, stay ahead. */
static struct link *find_start(struct chain *chain)
{
    const struct transcript *const transcript = chain->editing->transcript;
    const struct link *first = NULL;
    for (size_t i = 0; i < transcript->turn_count && !first; i++)
        first = link_of_turn(chain, &transcript->turns[i]);
    struct link *start = &chain->head;
    while (start->next != first)
        start = start->next;
    return start;
}

static void insert_after(struct chain *chain, struct link *after, const struct edit *edit)
{
    struct link *const link = &chain->links[chain->count++];
    struct link *const previous = after->tail ? after->tail : after;
    *link = (struct link){.edit = edit, .new_id = common_random_uuid(), .next = previous->next};
    link->id = text_of(link->new_id.string);
    previous->next = after->tail = link;
}

/* The owner's word for a role, or null if it has no such role. */
static struct text role_for(const struct chat_type *chat, struct text role)
{
    if (!chat->roles[0])
        return role;
    if (text_equal(role, TEXT("user")))
        return text_of(chat->roles[0]);
    if (text_equal(role, TEXT("assistant")))
        return text_of(chat->roles[1]);
    for (size_t i = 0; i < COUNT_OF(chat->roles); i++)
        if (chat->roles[i] && text_equal(role, text_of(chat->roles[i])))
            return role;
    return TEXT_NONE;
}

static int take_edit(struct chain *chain, const struct edit *edit, struct link *start)
{
    struct error *const error = chain->editing->error;
    const struct chat_type *const chat = chain->chat;
    struct link *const link = link_of_turn(chain, edit->turn);
    if (chain->tree.is_nested)
        return error_set(error, ERROR_INVALID,
                         "these messages are nested in each other, so only their texts can be "
                         "edited; change the JSON file instead");
    if (!link && edit->turn && (edit->turn->role.size > 0 || edit->type == EDIT_REMOVE))
        return error_set(
            error, ERROR_INVALID,
            "this is a field of the entry, and no message; change the JSON file instead");
    if (edit->type == EDIT_REMOVE) {
        link->is_removed = true;
        return 0;
    }
    if (role_for(chat, edit->role).size == 0)
        return error_set(error, ERROR_INVALID,
                         "this chat can have no message from \"%.*s\"; use \"%s\" or \"%s\"",
                         (int)edit->role.size, edit->role.data,
                         chat->roles[0] ? chat->roles[0] : "user",
                         chat->roles[0] ? chat->roles[1] : "assistant");
    insert_after(chain, link ? link : start, edit);
    return 0;
}

/* Works out each link's parent and children. */
static void settle(struct chain *chain)
{
    chain->end = &chain->head;
    for (struct link *link = chain->head.next; link; link = link->next) {
        link->parent = chain->end;
        if (!link->is_removed)
            chain->end = chain->end->child = link;
    }
    for (size_t i = chain->tree.count; i-- > 0;) {
        struct link *const link = &chain->links[i];
        assert(link->node);
        const struct link *const parent = link_of(chain, link->node->parent);
        if (link->node->is_on_branch || !parent || !parent->is_removed)
            continue;
        link->parent = parent->parent;
        link->sibling = link->parent->adopted;
        link->parent->adopted = link;
    }
}

/*
 * Each new node goes before the next one that stays on the branch, or else last. So a list stays in
 * order, and a new end of the branch is the last leaf.
 */
static void place_new(struct chain *chain)
{
    struct link *waiting[2] = {chain->head.next, chain->head.next};
    for (struct link *link = chain->head.next; link; link = link->next) {
        for (size_t i = 0; link->node && !link->is_removed && i < COUNT_OF(waiting); i++) {
            const struct text stored = i == 0 ? link->node->value : link->node->copy;
            for (; stored.data && waiting[i] != link; waiting[i] = waiting[i]->next)
                waiting[i]->before[i] = stored;
        }
    }
}

static struct text parent_id(const struct chain *chain, const struct link *link)
{
    return link->parent->id.data ? link->parent->id : chain->no_parent;
}

static void add_new_children(struct buffer *list, const struct link *link)
{
    for (const struct link *child = link->adopted; child; child = child->sibling)
        if (child->id.data)
            list_add(list, child->id);
    if (link->child && link->child->id.data)
        list_add(list, link->child->id);
}

/* The children that were taken over, and the one on the branch, go where the latter was. */
static void write_children(struct chain *chain, const struct link *link, struct text node)
{
    const struct text old = json_get(node, chain->chat->children);
    const struct tree_node *const old_child = link->node->next;
    CLEANUP(buffer_release) struct buffer list = {0};
    bool is_placed = false;
    for (struct json_cursor at = json_cursor(old); json_next(&at);) {
        if (!old_child || !json_equal(at.value, old_child->id)) {
            list_add(&list, at.value);
        } else if (!is_placed) {
            add_new_children(&list, link);
            is_placed = true;
        }
    }
    if (!is_placed)
        add_new_children(&list, link);
    list_close(&list);
    chain->editing->patch.failed |= list.failed;
    if (json_type(old) == JSON_ARRAY)
        json_patch_replace(&chain->editing->patch, old, buffer_text(&list));
}

static void write_links(struct chain *chain, const struct link *link, struct text node)
{
    const struct link *const old_parent = link_of(chain, link->node->parent);
    if (!chain->tree.is_linked || !node.data)
        return;
    if (link->parent && link->parent != (old_parent ? old_parent : &chain->head))
        json_patch_set(&chain->editing->patch, node, chain->chat->parent, parent_id(chain, link));
    if (link->node->is_on_branch &&
        (link->adopted || link->child != link_of(chain, link->node->next)))
        write_children(chain, link, node);
}

static void make_node(const struct chain *chain, const struct link *link, struct buffer *node)
{
    const struct chat_type *const chat = chain->chat;
    const struct text role = role_for(chat, link->edit->role);
    CLEANUP(buffer_release) struct buffer quoted_role = {0}, text = {0}, children = {0};
    json_quote(&quoted_role, role);
    json_quote(&text, link->edit->text);
    node->failed |= quoted_role.failed || text.failed;
    if (node->failed)
        return;
    chat->make_node(node, &(struct new_message){
                              .id = link->id,
                              .role = buffer_text(&quoted_role),
                              .text = buffer_text(&text),
                              .is_from_user = text_equal(role, role_for(chat, TEXT("user"))),
                              .now = chain->editing->now,
                              .neighbour = chain->tree.end ? chain->tree.end->value : TEXT_NONE,
                              .entry = chain->editing->transcript->entry,
                          });
    if (!chain->tree.is_linked || node->failed)
        return;
    json_set(node, chat->parent, parent_id(chain, link));
    add_new_children(&children, link);
    if (chat->children && !node->failed)
        list_store(&children, node, chat->children);
}

/* An entry that has no place for nodes yet gets an array of them. */
static void write_new(struct chain *chain, struct text copies)
{
    struct json_patch *const patch = &chain->editing->patch;
    const struct text container = chain->tree.container;
    CLEANUP(buffer_release) struct buffer list = {0};
    for (const struct link *link = chain->head.next; link; link = link->next) {
        if (link->node)
            continue;
        CLEANUP(buffer_release) struct buffer node = {0};
        make_node(chain, link, &node);
        patch->failed |= node.failed;
        json_patch_insert(patch, container, link->before[0], link->id, buffer_text(&node));
        json_patch_insert(patch, copies, link->before[1], link->id, buffer_text(&node));
        if (!container.data)
            list_add(&list, buffer_text(&node));
    }
    if (container.data)
        return;
    list_close(&list);
    patch->failed |= list.failed;
    json_patch_set(patch, chain->editing->transcript->entry, chain->chat->nodes[0],
                   buffer_text(&list));
}

/* Where it is optional, it is added only if the last leaf might now be that of another branch. */
static void write_current(struct chain *chain)
{
    const struct text entry = chain->editing->transcript->entry;
    const struct link *const old_end = link_of(chain, chain->tree.end);
    const bool is_needed =
        json_get(entry, chain->chat->current).data ||
        (chain->tree.leaf_count > 1 && (chain->end->node || chain->end->adopted));
    if (chain->chat->current && is_needed && chain->end != old_end)
        json_patch_set(&chain->editing->patch, entry, chain->chat->current,
                       chain->end->id.data ? chain->end->id : TEXT("null"));
}

static void chain_write(struct chain *chain)
{
    struct json_patch *const patch = &chain->editing->patch;
    struct text copies = json_get(chain->editing->transcript->entry, chain->chat->copy);
    if (json_type(copies) != JSON_ARRAY || copies.data == chain->tree.container.data)
        copies = TEXT_NONE;
    for (size_t i = 0; i < chain->tree.count; i++) {
        const struct link *const link = &chain->links[i];
        if (link->is_removed) {
            json_patch_remove(patch, chain->tree.container, link->node->value);
            json_patch_remove(patch, copies, link->node->copy);
        } else {
            write_links(chain, link, link->node->value);
            write_links(chain, link, link->node->copy);
        }
    }
    write_new(chain, copies);
    write_current(chain);
}

int tree_restructure(struct editing *editing, const struct chat_type *chat)
{
    CLEANUP(chain_release) struct chain chain = {.editing = editing, .chat = chat};
    if (!chain_read(&chain))
        return error_no_memory(editing->error);
    const struct text entry = editing->transcript->entry;
    if (!chain.tree.container.data &&
        (json_get(entry, chat->nodes[0]).data || json_type(entry) != JSON_OBJECT))
        return error_set(editing->error, ERROR_INVALID,
                         "\"%s\" is no list of messages; change the JSON file instead",
                         chat->nodes[0]);
    struct link *const start = find_start(&chain);
    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        if (edit->type != EDIT_REMOVE && edit->type != EDIT_INSERT)
            continue;
        editing->current = i;
        if (take_edit(&chain, edit, start) < 0)
            return editing->error->code;
    }
    settle(&chain);
    place_new(&chain);
    chain_write(&chain);
    return 0;
}
