/* What desk.c and draft.c share. */
#pragma once

#include "model/file.h"
#include "save/recent_unlinks.h"
#include "save/save_manager.h"
#include "save/session_cache.h"
#include "save/syntax.h"

struct save_manager {
    struct store *store;
    struct save_manager_listener listener;
    struct draft *drafts;
    size_t draft_bytes;
    uint64_t validated_hash; /* the key of the last trial, if that needed no completion; else 0 */
    struct recent_unlinks unlinks;
    struct session_cache sessions;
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
    struct save_manager *saves;
    struct draft *next;
    struct name directory;
    struct name name;
    pid_t opener;
    struct buffer text;
    struct attributes attributes;

    struct follower follower;
    size_t prefix_size;   /* how much has been written without a gap from the start */
    bool is_prefix_valid; /* the value there was whole, and acceptable */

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
    struct entry_key key;
    struct text text;
    const struct attributes *attributes;
    struct entry_key from;           /* for a rename */
    uint64_t from_serial;            /* likewise */
    struct entry *renamed;           /* likewise */
    const struct follower *follower; /* how far the text has been scanned; may be null */
    bool is_dry_run;                 /* only judge it */
};

/* Validates, completes and saves. Records no refusal. */
int save_submit(struct save_manager *saves, struct caller *caller,
                const struct submission *submission, struct error *error);
/* After a refusal: brings back the entry that this process removed to make way. */
bool save_restore_unlinked(struct save_manager *saves, struct caller *caller, struct entry_key key);
struct follower save_manager_follower(const struct save_manager *saves, struct entry_key key);
bool draft_is_at(const struct draft *draft, struct entry_key key);
/* Follows a rename. `entry` is what had the old name, or null. */
void draft_move(struct draft *draft, struct entry_key to, struct entry *entry);
