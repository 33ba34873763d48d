/*
 * For each entry, the version that an import last brought: the base of the next import's merge.
 * store/imports/bases.h says when its text is kept.
 *
 * An entry has at most two rows. Beside the present one may be the one before it, for a restore
 * that takes the last import back.
 */
#pragma once

#include "model/name.h"
#include "state/state_db.h"

struct imported {
    struct entry_key key;
    uint64_t replaced; /* 0 in the present row; else the digest that the entry had until then */
    uint64_t digest;   /* 0 if all that is known is that the entry was edited */
    int64_t updated;   /* the version's update time, or INT64_MIN */
    bool is_guess;     /* worked out from the history, and not recorded by an import */
    struct text text;  /* may be missing, or an outline (json/outline.h) */
    int64_t id;
};

/* The present row of one entry; and every row, each of which may be changed once it is read. */
struct rows imported_select(struct state_db *db, struct entry_key key);
struct rows imported_select_all(struct state_db *db);
bool imported_next(struct rows *rows, struct imported *imported);
bool imported_has_text(struct state_db *db, struct entry_key key);

/* Replaces the row with the same key and `replaced`. */
void imported_put(struct state_db *db, const struct imported *imported);
void imported_set_text(struct state_db *db, int64_t id, struct text text, uint64_t digest);
void imported_delete(struct state_db *db, int64_t id);
/* Deletes both of an entry's rows. */
void imported_forget(struct state_db *db, struct entry_key key);
/* Whichever version had the digest `from` has `to` now. */
void imported_change_digest(struct state_db *db, struct entry_key key, uint64_t from, uint64_t to);
/* If the last import replaced the version with this digest, goes back to the row before it. */
void imported_roll_back(struct state_db *db, struct entry_key key, uint64_t digest);
