/*
 * The bases of merges that are yet to happen: for each entry that entryfs has changed since the
 * owner last wrote the store, which versions the owner may still have in mind.
 *
 * Their texts are usually in the history. One that the history drops while it is still a base, of
 * this table or of a queued change, is moved to a table of its own.
 */
#pragma once

#include "model/changeset.h"
#include "state/row_pager.h"
#include "state/state_db.h"

/* Digests of one entry's versions, oldest first. 0 stands for no entry. */
struct owner_base {
    struct entry_key key;
    uint64_t written;   /* in the last file that the owner wrote */
    uint64_t read;      /* in the last file that anyone read: the latest that it can know */
    uint64_t committed; /* in the store file */
};

/* A commit has changed an entry in the store file. */
void bases_note_commit(struct state_db *db, const struct change *change);
/* Someone has read the entry in the store file, or may have. */
void bases_note_read(struct state_db *db, struct entry_key key);
/* The owner wrote `digest` into a file that a commit then replaced, and which held `committed`. */
void bases_note_overwritten(struct state_db *db, struct entry_key key, uint64_t digest,
                            uint64_t committed);
/* The store file is the owner's own work, so the owner knows all of it. */
void bases_clear(struct state_db *db);
void bases_forget(struct state_db *db, struct entry_key key);
/* An entry's `written`, or `otherwise` if it has no row. */
uint64_t bases_written(struct state_db *db, struct entry_key key, uint64_t otherwise);
struct rows bases_select(struct state_db *db);
struct rows bases_select_page(struct state_db *db, const struct row_pager *pager);
/* False if the entry has no row. */
bool bases_find(struct state_db *db, struct entry_key key, struct owner_base *base);
bool bases_next(struct rows *rows, struct owner_base *base);

/* Keeps the text of a base that is not in the history. */
void bases_keep_text(struct state_db *db, struct entry_key key, struct entry *entry);
/* Keeps the text of a version that is about to leave the history, if it is a base. */
void bases_keep_version(struct state_db *db, int64_t id);
/* Keeps the base of a conflict, for as long as the version with this id is one. */
void bases_keep_for_conflict(struct state_db *db, struct entry_key key, int64_t version,
                             struct text base);
/* The digest of that base, or 0. */
uint64_t bases_of_conflict(struct state_db *db, int64_t version);
/* The version with this digest, from the history or the kept texts. Null if it is gone. */
struct entry *bases_load(struct state_db *db, struct entry_key key, uint64_t digest);
/*
 * The same for a merge of `ours` and `theirs`, which may be null. If only the version's outline is
 * left (json/outline.h), that is filled in from the two, and the result has another digest.
 */
struct entry *bases_load_for_merge(struct state_db *db, struct entry_key key, uint64_t digest,
                                   struct entry *ours, struct entry *theirs);
/* Forgets the bases of conflicts, and leaves only outlines of the others. */
void bases_vacuum(struct state_db *db);
/* Drops the kept texts that are no longer bases; or with `all`, every one. */
void bases_drop_texts(struct state_db *db, bool all);
