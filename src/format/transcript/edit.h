/*
 * Changing an entry through its transcript. An edit replaces the strings that it names and the
 * owner's copies of them, and mends the links between messages. Every other byte stays.
 */
#pragma once

#include "format/transcript/transcript.h"

enum edit_type {
    EDIT_TITLE,  /* to `text` */
    EDIT_TAGS,   /* to `tags` */
    EDIT_BODY,   /* to `text`, also where the entry has no body yet */
    EDIT_TEXT,   /* of `part` in `turn`, to `text`; with a null `part`, adds a text to the turn */
    EDIT_REMOVE, /* `turn` */
    /* A turn of `role` with `text`, after `turn`, or first if that is null or has no role. */
    EDIT_INSERT,
};

/* Texts are plain. `turn` and `part` point into the transcript. */
struct edit {
    enum edit_type type;
    const struct turn *turn;
    const struct part *part;
    struct text text;
    struct text role; /* "user" and "assistant" become the owner's words for them */
    const struct text *tags;
    size_t tag_count;
};

/*
 * Adds the entry with all the edits made, in time linear in the entry and the edits. The transcript
 * must be TRANSCRIPT_SHOWN. Turns that are inserted at one place keep their order, and may follow a
 * turn that is removed. Where the title and the body are one string, an edit of the body wins.
 *
 * The result is read again, and must have the turns and texts that were asked for. Otherwise, or if
 * the format does not allow an edit, this fails with ERROR_INVALID and the reason, and sets
 * `*refused` to that edit's index. The result is neither completed nor validated.
 */
int transcript_edit(const struct transcript *transcript, const struct edit *edits, size_t count,
                    int64_t now, struct buffer *out, size_t *refused, struct error *error);

/*
 * Adds a note or a conversation that has only a title, to read and edit like any other. It lacks
 * what a save supplies, such as its id. ERROR_INVALID for a type that cannot be made from a title.
 */
int transcript_create(const struct entry_type *type, struct text title, int64_t now,
                      struct buffer *out, struct error *error);
bool transcript_can_create(const struct entry_type *type);

/* Whether entries of a type have any place for such an edit. Some entries may still refuse it. */
bool transcript_allows(const struct entry_type *type, enum edit_type edit);
