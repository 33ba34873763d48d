/*
 * An entry of any format as a person reads it: turns, each with a speaker and parts. A note is one
 * turn that nobody speaks. The title, the times and the tags need no transcript: see
 * entry_type_title, entry_type_time and facet_visit. To change an entry, see transcript/edit.h.
 */
#pragma once

#include "base/map.h"
#include "format/entry_type.h"

enum {
    ANCHOR_SIZE = 20
};

enum part_type {
    PART_TEXT,
    PART_ITEM, /* one item of a list */
    PART_DATA, /* indented JSON */
    /* The rest have a name, which may be empty, and are shown as a mark such as [tool call: ls]. */
    PART_DOCUMENT, /* pasted text, or a document that the model wrote */
    PART_ATTACHMENT,
    PART_TOOL_CALL,
    PART_TOOL_RESULT,
    PART_OTHER, /* reasoning, another branch, or a type of part that is not known */
};

/* Texts are decoded, may hold any byte, and last as long as both the transcript and the entry. */
struct part {
    enum part_type type;
    /*
     * A PART_TEXT has the owner's inline marks, such as citations, put into words, and may be
     * blank. From PART_ATTACHMENT on, it is empty unless TRANSCRIPT_FULL was asked for.
     */
    struct text text;
    bool is_data; /* the text of a part with a name is indented JSON */
    struct text name;
    struct text file_id; /* of an attachment: what the owner calls the file in its exports */
    /* The JSON string in the entry that a PART_TEXT comes from. Missing if it cannot be edited. */
    struct text stored;
    const struct markup *markup; /* how `text` was made of it; null if they are the same */
};

struct turn {
    struct text role; /* empty for what nobody says, such as a note */
    /*
     * Letters and digits, unique in the transcript, and empty if `role` is. It comes from the
     * message's id, and then outlasts every edit. A message without an id is known by its content,
     * so its anchor outlasts every edit of other turns, but not one of its own.
     */
    char anchor[ANCHOR_SIZE];
    char
        long_anchor[ANCHOR_SIZE]; /* the anchor if the start of the id is that of an earlier turn */
    int64_t time;                 /* 0 if unknown */
    const struct part *parts;
    size_t part_count; /* at least 1 */
    /* Under TRANSCRIPT_FULL: another branch begins here, after the turn with this number or 0. */
    bool starts_branch;
    size_t branch_after;

    /* For the format's own hooks: JSON values in the entry. All but `copies` may be missing. */
    struct text id;
    struct text node;    /* what the list or tree of messages holds */
    struct text message; /* the object with the text, which may be the node itself */
    const struct text *copies;
    size_t copy_count;
};

enum transcript_detail {
    TRANSCRIPT_SHOWN, /* the current branch, with marks for what is left out */
    TRANSCRIPT_FULL,  /* then the other branches, and then every other text that search finds */
};

/* Start from {0}. */
struct transcript {
    const struct entry_type *type;
    struct text entry;
    struct turn *turns;
    size_t turn_count;
    const struct part *body; /* a note's text: the first part of the first turn, or null */

    /* Private. */
    struct part *parts;
    size_t part_count;
    struct text *copies;
    size_t copy_count;
    char **strings;
    size_t string_count;
    struct map by_anchor;
    bool is_by_member;
};

void transcript_release(struct transcript *transcript);
/*
 * Takes time in proportion to the entry, whatever it holds. An entry that its type cannot read
 * comes member by member. Fails only with -ENOMEM.
 */
int transcript_read(struct transcript *transcript, const struct entry_type *type, struct text entry,
                    enum transcript_detail detail);
/* Null if there is none. It also knows the anchor that a turn had before others were removed. */
const struct turn *transcript_find(const struct transcript *transcript, struct text anchor);

/* The first text of a turn that is not blank, or TEXT_NONE. */
struct text turn_opening(const struct turn *turn);
/* What the mark of a part with a name begins with: "attachment", "not shown" and so on. */
const char *part_label(enum part_type type);
