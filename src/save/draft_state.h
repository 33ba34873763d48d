/* The fields of a draft. Only for the files of save/. */
#pragma once

#include "save/draft.h"
#include "save/syntax.h"

struct failed_write {
    size_t offset; /* where the writer put it, and so will put the next */
    size_t start;  /* where it is in the draft's text */
    size_t size;
};

struct draft {
    struct save_manager *saves;
    struct draft *next;
    struct name directory;
    struct name name;
    pid_t opener;
    struct buffer text;
    struct attributes attributes;

    struct follower follower;
    size_t prefix_size;   /* how much has been written from the start without a gap */
    bool is_prefix_valid; /* that prefix was a whole entry, and passed a dry run */

    bool is_new;
    bool is_dirty;
    bool is_orphan;
    bool is_discarded;
    struct entry *renamed; /* after a rename: the entry as it was under the first name */

    struct error refusal;       /* why it was refused */
    struct failed_write failed; /* the last write that was refused */
};

struct entry_key draft_key(const struct draft *draft);
/* Whether the draft is for this file. One whose file was unlinked is for none. */
bool draft_is_at(const struct draft *draft, struct entry_key key);
/* Follows a rename. `entry` is what had the old name, or null. */
void draft_move(struct draft *draft, struct entry_key to, struct entry *entry);
