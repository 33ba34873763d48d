/*
 * Building a transcript, for a format's hooks. Unless it says otherwise, an argument is a JSON
 * value and may be missing. Running out of memory is sticky.
 */
#pragma once

#include "format/transcript/transcript.h"

struct turns {
    struct transcript *transcript;
    bool is_full; /* TRANSCRIPT_FULL */
    bool failed;
    const struct markup *markup; /* of the PART_TEXTs that follow; may be null */
    /*
     * The node that is being read, its id, and the owner's copy of it. The next turn takes the
     * first two. tree_add sets them, and so may a hook that finds its messages by itself.
     */
    struct text node;
    struct text id;
    struct text copy;

    /* Private. */
    struct turn next;
    bool is_open; /* `next` has a part, and is the transcript's last turn */
    bool starts_branch;
    size_t branch_after;
    bool has_body;
    struct map shown; /* under TRANSCRIPT_FULL, the entry's strings that are in some part */
    size_t turn_capacity;
    size_t part_capacity;
    size_t copy_capacity;
    size_t string_capacity;
};

/* A turn that gets no part is left out. */
void turns_begin(struct turns *turns, struct text speaker);
/* Likewise, for a turn whose text and time are members of `message`. */
void turns_begin_message(struct turns *turns, struct text speaker, struct text message);
/*
 * `value` is the text, or for a part that has a name, the name. A text that is no string is left
 * out, and so is a blank item. A PART_TEXT that lies in the entry can be edited.
 */
void turns_add(struct turns *turns, enum part_type type, struct text value);
/* A part with a name, and any value as its content. */
void turns_add_named(struct turns *turns, enum part_type type, struct text name,
                     struct text content);
void turns_add_file(struct turns *turns, struct text name, struct text file_id);
/* A part whose name and text are plain text. It cannot be edited. */
void turns_add_plain(struct turns *turns, enum part_type type, struct text name, struct text text);
/* Adds a PART_OTHER with this plain name to the latest turn that has any part. */
void turns_add_remark(struct turns *turns, struct text name);
/*
 * After the turn's parts: a string in the entry that repeats one of its texts, or several of them
 * in order. It is edited along with them.
 */
void turns_add_copy(struct turns *turns, struct text copy);
/* Adds the item "KEY: VALUE". The key is plain text. */
void turns_add_item(struct turns *turns, struct text key, struct text value);
/* Likewise, if the object has a value at `path` that is not null. */
void turns_add_field(struct turns *turns, struct text object, const char *path);
/* Begins a turn of nobody, with the string at `path` as the body. False if there is none. */
bool turns_add_body(struct turns *turns, struct text entry, const char *path);
/* Says that a value's words are in the transcript, so that TRANSCRIPT_FULL need not repeat them. */
void turns_cover(struct turns *turns, struct text value);
