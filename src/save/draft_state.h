/* The fields and the states of a draft. Only for the files of save/. */
#pragma once

#include "save/draft.h"
#include "save/save_base.h"

/* draft_state.c has the table of transitions. */
enum draft_state {
    DRAFT_CLEAN = 1,        /* nothing has been written since it was opened or saved */
    DRAFT_DIRTY,            /* it has unsaved changes */
    DRAFT_NEW,              /* its file is not in the store yet, and shows as an empty one */
    DRAFT_NEW_DIRTY,        /* the same, with unsaved changes */
    DRAFT_UNLINKED,         /* its file was removed, so it can no longer be saved */
    DRAFT_UNLINKED_DIRTY,   /* the same, with changes, which go to .rejected at the close */
    DRAFT_REFUSED,          /* it will never be saved; its text goes to .rejected at the close */
    DRAFT_UNLINKED_REFUSED, /* both refused and unlinked */
};

enum draft_event {
    ON_WRITE, /* or a truncation */
    ON_SAVE,
    ON_RENAME,
    ON_UNLINK,
    ON_REFUSE,
};

struct failed_write {
    size_t offset; /* where the writer put it, and so will put the next */
    size_t start;  /* where it is in the draft's text */
    size_t size;
};

struct draft {
    struct save_manager *saves;
    struct draft *next;
    const struct codec *codec;
    struct name directory;
    struct name name;
    pid_t opener;
    pid_t opener_thread;
    struct buffer text;
    struct attributes attributes;
    struct draft_base base;

    struct prefix_check check;
    size_t prefix_size;   /* how much has been written from the start without a gap */
    bool is_prefix_valid; /* that prefix was a whole entry, and passed a dry run */

    enum draft_state state; /* only draft_state.c sets this */
    bool is_unlinked_by_opener;
    struct entry *renamed; /* after a rename: the entry as it was under the first name */

    struct error refusal;       /* why it was refused; code 0 in other states */
    struct failed_write failed; /* the last write that was refused */
};

/* Sets the first state. Opening with O_TRUNC is a change if the file had any text. */
void draft_state_init(struct draft *draft, bool is_new, bool is_changed);
/* The event must be possible in the draft's state. */
void draft_transition(struct draft *draft, enum draft_event event);
bool draft_is_new(const struct draft *draft);
bool draft_is_unlinked(const struct draft *draft);

struct entry_key draft_key(const struct draft *draft);
/* Whether the draft is for this file. One whose file was unlinked is for none. */
bool draft_is_at(const struct draft *draft, struct entry_key key);
/* Follows a rename. `entry` is what had the old name, or null. */
void draft_move(struct draft *draft, struct entry_key to, struct entry *entry);
/* A patch has given the file another key in the same directory. `from` may be no draft's own. */
void drafts_follow(struct save_manager *saves, struct entry_key from, struct entry_key to);
