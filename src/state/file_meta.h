/*
 * What the store cannot say about an entry's file: its attributes, the text that it was saved as,
 * a name other than the one its content suggests, and the position of a name that the store lacks.
 */
#pragma once

#include "model/file.h"
#include "model/naming.h"
#include "state/row_pager.h"
#include "state/state_db.h"

struct file_meta {
    struct entry_key key;
    uint64_t digest;     /* of the entry that the rest is true of; 0 for a file without one */
    uint64_t bytes_hash; /* entry_bytes_hash: if that still fits, so does the digest */
    struct attributes attributes;
    bool is_unmerged;
    struct text verbatim;
};

/*
 * Deletes the row if `file` is no file. `natural` is null unless the entry is aliased. A mode, user
 * or group that equals `usual` is not recorded, so that it goes on following the store file's.
 */
void file_meta_put(struct state_db *db, struct entry_key key, const struct file *file,
                   const char *natural, const struct attributes *usual);
void file_meta_delete(struct state_db *db, struct entry_key key);
void file_meta_set_verbatim(struct state_db *db, struct entry_key key, struct text verbatim);
struct rows file_meta_select(struct state_db *db);
bool file_meta_next(struct rows *rows, const struct attributes *usual, struct file_meta *meta);

/* Whether the store had any entry when it was last open. */
bool file_meta_has_entries(struct state_db *db);
/* Whether this version went by this name, when last seen or at any point of the journal. */
bool file_meta_had_name(struct state_db *db, struct entry_key key, uint64_t digest);
/*
 * Adds every alias that an entry had at those points, except the names that a queued change after
 * `applied` creates. INT64_MAX leaves out none.
 */
void file_meta_add_aliases(struct state_db *db, uint64_t applied, struct aliases *aliases);

void positions_put(struct state_db *db, struct entry_key key, size_t position);
void positions_delete(struct state_db *db, struct entry_key key);
void positions_clear(struct state_db *db);
/* One collection's, in order. */
struct rows positions_select(struct state_db *db, const char *directory);
bool positions_next(struct rows *rows, const char **name, size_t *position);
struct rows positions_select_page(struct state_db *db, const struct row_pager *pager);
/* For those rows. The copies stay valid if the row is changed. */
bool positions_next_key(struct rows *rows, struct name *directory, struct name *name);
