/* What desk.c and draft.c share. */
#pragma once

#include "save/recent_unlinks.h"
#include "save/save_manager.h"
#include "save/session_sequence.h"
#include "save/syntax.h"

struct desk {
    struct store *store;
    struct desk_listener listener;
    struct draft *drafts;
    size_t draft_bytes;
    uint64_t approved; /* the key of the last trial, if that needed no completion; else 0 */
    struct removals removals;
    struct sequence sequence;
    struct {
        pid_t process;
        struct name directory;
        struct name name;
    } refused; /* the last draft that ended so */
};

struct failed_write {
    size_t offset; /* where the writer put it, and so will put the next */
    size_t start;  /* where it is in the draft's text */
    size_t size;
};

struct draft {
    struct desk *desk;
    struct draft *next;
    struct name directory;
    struct name name;
    pid_t opener;
    struct buffer text;
    struct attributes attributes;

    struct follower follower;
    size_t front;   /* how much has been written without a gap from the start */
    bool is_judged; /* the value there was whole, and acceptable */

    bool is_new; /* it is all there is of its file */
    bool is_dirty;
    bool is_orphan;        /* its name was removed */
    bool is_discarded;     /* and by its own opener */
    struct entry *renamed; /* the entry as it was under the name that it was opened by */

    struct error refusal;       /* once set, nothing more is saved */
    struct failed_write failed; /* the last */
};

/* The `serial` of a file that is being created. */
#define SERIAL_UNSAVED UINT64_MAX

struct submission {
    struct place place;
    struct text text;
    const struct attributes *attributes;
    struct place from;               /* for a rename */
    uint64_t from_serial;            /* likewise */
    struct entry *renamed;           /* likewise */
    const struct follower *follower; /* how far the text has been scanned; may be null */
    bool is_trial;                   /* only judge it */
};

/* Validates, completes and saves. Records no refusal. */
int desk_submit(struct desk *desk, struct caller *caller, const struct submission *submission,
                struct error *error);
/* After a refusal: brings back the entry that this process removed to make way. */
bool desk_bring_back(struct desk *desk, struct caller *caller, struct place place);
struct follower desk_follower(const struct desk *desk, struct place place);
bool draft_is_at(const struct draft *draft, struct place place);
/* Follows a rename. `entry` is what had the old name, or null. */
void draft_move(struct draft *draft, struct place to, struct entry *entry);
