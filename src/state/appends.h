/* What replay needs to know about lines that were appended to a JSON Lines store. */
#pragma once

#include "model/lines_mark.h"
#include "model/naming.h"
#include "state/state_db.h"

enum marked_file {
    MARKED_STORE, /* the store file, as far as its lines have names */
    MARKED_NEXT,  /* the file of the commit that the intent speaks of */
};

/* Replaces both marks. Either may be null. */
void appends_set_marks(struct state_db *db, const struct lines_mark *store,
                       const struct lines_mark *next);
/* False if there is none. */
bool appends_mark(struct state_db *db, enum marked_file file, struct lines_mark *mark);

/* Whether any table speaks of this name, so that a new line with it would pass for a version. */
bool appends_name_has_past(struct state_db *db, struct entry_key key);

/* A queued line belongs right after that many lines of the store file. */
void appends_add_late(struct state_db *db, struct entry_key key, uint64_t follows);
void appends_clear_late(struct state_db *db);
/* Keeps the names of those that are queued after `applied` from the lines of the store file. */
void appends_reserve_late(struct state_db *db, uint64_t applied, struct aliases *aliases);
/* In the order in which they were added. */
struct rows appends_select_late(struct state_db *db);
bool appends_next_late(struct rows *rows, struct entry_key *key, uint64_t *follows);
