/*
 * The journal: the changes that are acknowledged but not yet in the store, and the commit that is
 * under way. A change's row is what makes a save durable. Its text is the entry's current version
 * (state/versions.h), which the same transaction writes.
 */
#pragma once

#include "model/changeset.h"
#include "state/changes/events.h"

/* One change to one entry. A digest of 0 stands for no entry. */
struct journal_record {
    struct entry_key key;
    uint64_t sequence;
    uint64_t base_digest;
    uint64_t digest;
    int32_t additions; /* to the owner's count of entries */
    /* The names that the two versions' content would give them, if not `key`; else null. */
    const char *base_natural;
    const char *natural;
    struct event_note event; /* all zero if the change log has the change already */
};

void journal_append(struct state_db *db, const struct journal_record *record);
void journal_renumber(struct state_db *db, uint64_t sequence, uint64_t to);
/* Drops the changes up to and including `through`. */
void journal_trim(struct state_db *db, uint64_t through);
/* The same, but of one entry. */
void journal_drop(struct state_db *db, struct entry_key key, uint64_t through);
/* The same, of the entry that the change `through` is to. */
void journal_drop_chain(struct state_db *db, uint64_t through);
void journal_clear(struct state_db *db);
/* The highest sequence number; 0 if the journal is empty. */
uint64_t journal_last(struct state_db *db);

/* Each entry's changes together and in order; the entries in the order of their first changes. */
struct rows journal_select_by_entry(struct state_db *db);
/* The last change of each name in `directory` that a rename, and not a delete, has vacated. */
struct rows journal_select_renamed(struct state_db *db, const char *directory);
/* Leaves the natural names null. */
bool journal_next(struct rows *rows, struct journal_record *record);

/* Records that a commit of the changes up to `through` is about to take effect. Null clears it. */
void journal_set_intent(struct state_db *db, const struct intent *intent, uint64_t through);
/* Changes the recorded intent, but for its first five words. */
void journal_amend_intent(struct state_db *db, const struct intent *intent);
/* False if there is none. */
bool journal_intent(struct state_db *db, struct intent *intent, uint64_t *through);
