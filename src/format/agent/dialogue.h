/*
 * A coding agent's records, sorted into turns. One turn is spread over several records, in any
 * order: its text, the results of its tool calls, and the owner's copies. A format gathers them
 * here once, and both the transcript and the removal of a turn follow from that.
 *
 * Texts are JSON values in the entry. A function that is given TURN_NONE does nothing.
 */
#pragma once

#include "format/agent/records.h"
#include "format/transcript/chat_type.h"

#define TURN_NONE SIZE_MAX

struct dialogue_turn {
    const char *role; /* a JSON string */
    struct text id;
    struct text time;
    struct text list;    /* the array that holds `node` */
    struct text node;    /* where the turn begins; a turn that is inserted goes before it */
    struct text message; /* the object with its content, if a text may be added there */
    bool is_dropped;     /* the owner has taken it back, so it is not shown */
    bool is_removed;     /* by dialogue_remove */
    size_t first_item;
    size_t last_item;
};

#define ROLE_USER "\"user\""
#define ROLE_ASSISTANT "\"assistant\""
#define ROLE_SUMMARY "\"summary\"" /* what the owner sends in place of earlier turns */

struct dialogue {
    struct records records;
    struct dialogue_turn *turns;
    size_t count;
    bool failed;

    /* Private. */
    size_t capacity;
    struct dialogue_item *items;
    size_t item_count;
    size_t item_capacity;
    struct map by_text;
    struct map by_call;
    struct map expected;
    size_t *by_transcript;
};

struct dialogue dialogue_of(struct text entry);
void dialogue_release(struct dialogue *dialogue);

/* Gathering. */

/* Takes `role` to `message` from `turn`. Returns the turn's index. The node is removed with it. */
size_t dialogue_begin(struct dialogue *dialogue, struct dialogue_turn turn);
void dialogue_add_text(struct dialogue *dialogue, size_t turn, struct text string);
void dialogue_add_mark(struct dialogue *dialogue, size_t turn, enum part_type type,
                       struct text name, struct text value);
void dialogue_add_call(struct dialogue *dialogue, size_t turn, struct text id, struct text name,
                       struct text input);
/* Adds a result to the turn that made the call, and returns that turn. */
size_t dialogue_add_result(struct dialogue *dialogue, struct text id, struct text output);
/* A member of `container` that is removed with the turn. */
void dialogue_own(struct dialogue *dialogue, size_t turn, struct text container,
                  struct text member);
/* A string that repeats one of the turn's texts. It changes with that, and is emptied with it. */
void dialogue_add_copy(struct dialogue *dialogue, size_t turn, struct text string);
/* The latest turn so far with this text, or with this tool call. */
size_t dialogue_find_text(const struct dialogue *dialogue, struct text string);
size_t dialogue_find_call(const struct dialogue *dialogue, struct text id);
/* A copy for the next turn with this text. That turn also owns `record`, unless it is missing. */
void dialogue_expect_copy(struct dialogue *dialogue, struct text string, struct text record);

/* For an entry type's `turns` hook. */
bool dialogue_report(const struct dialogue *dialogue, struct turns *turns);

/* For a `restructure` hook, on a dialogue that was gathered from the transcript's entry. */

/* Makes every EDIT_REMOVE, but mends no links. Fails only with -ENOMEM. */
int dialogue_remove(struct dialogue *dialogue, struct editing *editing);
/* After that: the turn before which an EDIT_INSERT goes, or null for the end. */
const struct dialogue_turn *dialogue_place_of(const struct dialogue *dialogue,
                                              const struct editing *editing,
                                              const struct edit *edit);
/* Whether an EDIT_INSERT is the user's turn and not the model's. Refuses any other role. */
int edit_is_from_user(struct editing *editing, const struct edit *edit, bool *is_from_user);
/* Puts a built member before that turn, or else at the end of `list`. */
void dialogue_insert(struct editing *editing, const struct dialogue_turn *before, struct text list,
                     const struct buffer *member);
