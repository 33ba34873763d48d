/*
 * How a format's chats are built, for reading, editing and checking them. A format whose messages
 * are a list or a tree fills in the paths and two hooks. Any other reads them in its entry type's
 * `turns` hook, and edits them in `restructure`.
 */
#pragma once

#include "format/transcript/edit.h"
#include "json/patch.h"

struct turns;

/* One call of transcript_edit. */
struct editing {
    const struct transcript *transcript;
    const struct edit *edits;
    size_t count;
    int64_t now;
    struct json_patch patch; /* of the transcript's entry */
    size_t current;          /* the edit that a refusal is about */
    struct error *error;
};

/* What goes into a new message. The texts are JSON strings. */
struct new_message {
    struct text id; /* a random UUID */
    struct text role;
    struct text text;
    bool is_from_user;
    int64_t now;
    struct text neighbour; /* another node of the chat, to take spellings from; may be missing */
    struct text entry;
};

struct chat_type {
    /*
     * Paths of the nodes, an array or an object keyed by id. The first that has any counts. In an
     * array, a node that lacks the member `parent` follows the one before it.
     */
    const char *nodes[4];
    const char *copy;    /* the path of an array in which the owner repeats the current branch */
    const char *current; /* the path of the id that ends that branch; else the last leaf does */
    /* Paths in a node. Null where it has no such member. */
    const char *id;
    const char *parent;
    const char *children; /* a list of ids */
    const char *nested; /* a list of nodes; such a tree keeps its shape, though its texts change */
    const char *no_parent; /* the JSON that a first node has as its parent, if not null */

    /* Reads a node, with the functions of transcript/turns.h. Null means message_add. */
    void (*add_node)(struct turns *turns, struct text node);
    /* Adds a new node, but for the members `parent` and `children`. Null if there can be none. */
    void (*make_node)(struct buffer *out, const struct new_message *message);
    /* The owner's words for the user and the model, and any other that it allows. Else any. */
    const char *roles[3];

    /* The rest is optional. A hook that returns int refuses with error_set and ERROR_INVALID. */

    const struct markup *markup; /* of the messages' texts */
    /* Is asked first about each part that is an object and no text. False to leave it. */
    bool (*add_part)(struct turns *turns, struct text part);
    const char *title_copy; /* a second path of the title, changed if it is there */
    /* A message_fill pattern for a chat without id and messages. Null if none can be made. */
    const char *empty_chat;
    /* Is asked first about each edit. Returns 1 if it has made the edit, and 0 to leave it. */
    int (*intercept)(struct editing *editing, const struct edit *edit);
    /* Makes every EDIT_REMOVE and EDIT_INSERT, in place of tree_restructure. */
    int (*restructure)(struct editing *editing);
};
