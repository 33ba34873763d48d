/* Reading any entry as turns: who speaks, and then what they say, part by part. */
#pragma once

#include "format/entry_type.h"

enum part_type {
    PART_TEXT,
    PART_ITEM, /* one item of a list */
    PART_DATA, /* indented JSON */
    /* These carry only a name, which may be empty. */
    PART_ATTACHMENT,
    PART_TOOL_CALL,
    PART_TOOL_RESULT,
    PART_OTHER, /* the name of a type of part that is not known */
};

/* The texts are decoded, may hold any byte, and last only for the call. */
struct listener {
    /* At least one part follows. The speaker is empty for what nobody says, such as a note. */
    void (*turn)(void *context, struct text speaker);
    void (*part)(void *context, enum part_type type, struct text text);
    void *context;
};

/*
 * Takes time in proportion to the entry, whatever it holds. Of a tree it follows the current
 * branch. An entry that its type cannot read comes member by member. Fails only with -ENOMEM.
 */
int turns_walk(const struct entry_type *type, struct text entry, const struct listener *listener);

/* The rest is for an entry type's `turns` hook. Arguments are JSON values, and may be missing. */

struct turns {
    const struct listener *listener;
    struct text speaker;
    bool is_announced;
    size_t text_count; /* PART_TEXTs so far */
    bool failed;
    /* If set, adds a decoded PART_TEXT to `out` as it should be read. */
    void (*clean)(struct buffer *out, struct text text);
};

/* A turn that gets no part is left out. */
void turns_begin(struct turns *turns, struct text speaker);
/* A text or an item that is blank or no string is left out. */
void turns_add(struct turns *turns, enum part_type type, struct text value);
/* Adds the item "KEY: VALUE", if the object has a value at `path` that is not null. */
void turns_add_field(struct turns *turns, struct text object, const char *path);
/* Adds the string at `path` as a turn of nobody. False if there is none. */
bool turns_add_body(struct turns *turns, struct text entry, const char *path);
