/*
 * Finding the base of a save: the version that its writer last saw. The store merges the save with
 * whatever has changed since. A save without a base replaces the entry.
 *
 * 1. An editor reads a file, closes it, and writes much later. So bases go by process.
 * 2. After a save, the base is the saved text, since the writer has not seen the merged one.
 * 3. Some reads show nothing to anyone, and do not count: vim's for its backup, emacs's to compare.
 * 4. In `jq . X | sponge X`, one process reads and another saves. The saver inherits the base.
 * 5. Threads that each read and save are writers of their own: see thread_reads.h.
 *
 * A wrong base can make a save change nothing. So a base that is only a guess comes with `doubts`:
 * signs in the saved text that refute the guess. The save then has no base.
 *
 * The save_base_note functions are for fs/, the others for the files of save/.
 */
#pragma once

#include "save/last_seen.h"
#include "save/save_manager.h"

/* What the functions below know a codec's file by. Valid for as long as `key` is. */
struct entry_key save_base_key(struct store *store, const struct codec *codec,
                               struct entry_key key);

/* The caller has opened this version of a file for reading. */
void save_base_note_read(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, const struct file *file);
/* It has been given this version to work on, as a lock's holder is. That always counts. */
void save_base_note_shown(struct save_manager *saves, const struct caller *caller,
                          struct entry_key key, const struct file *file);
/* The same for `opener`, if it is a shell: another process has locked a file that it opened. */
void save_base_note_lent(struct save_manager *saves, pid_t opener, struct entry_key key,
                         const struct file *file);
/* `writer` is starting to write into a file that `opener` opened, as cat does in `cat t > X`. */
void save_base_note_writer(struct save_manager *saves, pid_t opener, pid_t writer,
                           struct entry_key key);
/* The caller has read a file of a view, and so may be about to put an old version back. */
void save_base_note_view(struct save_manager *saves, const struct caller *caller);
/* It is about to rename the file at this absolute path onto an entry. */
void save_base_note_move(struct save_manager *saves, const struct caller *caller, struct text path);
/* It has looked for the lock that emacs keeps beside this file, under the name ".#NAME". */
void save_base_note_lock(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, bool was_found);

/* The store has unloaded entries. The bases that are those versions let go of their texts too. */
void save_base_note_unloaded(struct save_manager *saves);

/* What an open draft knows of its own base. */
struct draft_base {
    struct entry *entry; /* the version that its text started as, or was last saved as; or null */
    bool is_known;       /* the writer has seen that: it read the draft, or saved it */
};

/* What would show that the writer did not start from a supposed base. */
enum doubt {
    DOUBT_SAME_TEXT = 1 << 0,   /* it saves that very text, and so means to put it back */
    DOUBT_OLD_VERSION = 1 << 1, /* it saves any version that the entry has had */
    DOUBT_UNLIKE = 1 << 2,      /* it saves a text that keeps less than half of the base's fields */
};

struct save_base {
    struct entry *entry; /* pinned; null if there is none */
    pid_t reader;        /* the process that it was inherited from, or 0 */
    unsigned doubts;
    bool follows_save;     /* the writer has saved the file since it last read it */
    struct save_memo memo; /* of that save, or else 0; save_base_end keeps what is here then */
};

void save_base_release(struct save_base *base);

/* The caller is opening the file for writing. */
void save_base_begin(struct save_manager *saves, const struct caller *caller, struct entry_key key);
/* `value` is the entry as it was written. `present` and `draft` may be null. */
struct save_base save_base_find(struct save_manager *saves, const struct caller *caller,
                                struct entry_key key, struct text value, struct entry *present,
                                const struct draft_base *draft);
/* The same in two steps, for a value that can only be worked out from the base. */
struct save_base save_base_choose(struct save_manager *saves, const struct caller *caller,
                                  struct entry_key key, struct entry *present,
                                  const struct draft_base *draft);
bool save_base_is_refuted(struct store *store, struct entry_key key, const struct save_base *base,
                          struct text value, struct entry *present);
/* The save has succeeded. `value` is the entry as it was completed, before any merge. */
void save_base_end(struct save_manager *saves, const struct caller *caller, struct entry_key key,
                   const struct save_base *base, struct text value, struct entry *replaced,
                   struct draft_base *draft);
void save_base_refuse(struct save_manager *saves, const struct caller *caller,
                      struct entry_key key);
