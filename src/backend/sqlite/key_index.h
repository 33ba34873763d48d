/*
 * What is known of a database's rows: a record for each key, with its entry unloaded.
 *
 * SQLite does not say which rows another program has changed. So there are two ways to find out:
 * listing the keys and rowids, which is quick and shows all but an UPDATE, and verifying each
 * record against its rows. Either makes a record stale, and a stale record is read again.
 *
 * Rows are read in one short transaction for each key, and decoded outside it.
 */
#pragma once

#include "backend/cache/text_cache.h"
#include "backend/sqlite/tables.h"
#include "base/map.h"
#include "model/image.h"

struct record {
    struct entry *entry; /* null if no row with this key can be read */
    uint64_t hash;       /* stored_rows_hash, when it was read */
    uint64_t stamp;      /* of its rowids, at the last listing */
    uint64_t next_stamp; /* during a listing */
    int64_t first_id;
    struct row_ids ids; /* only where keys repeat */
    struct record *next_stale;
    bool is_stale;
    size_t key_size;
    char key[];
};

struct key_index {
    struct database database;
    struct image *empty; /* the store without entries */
    struct text_cache cache;
    struct record **records; /* in the order in which their rows first appeared */
    size_t count;
    size_t capacity;
    struct map by_key;
    struct map by_name; /* those that have an entry */
    struct record *stale;
    struct record *last_stale;
    int64_t last_id; /* the greatest rowid that was listed */
    size_t cursor;   /* the next record to verify */
    bool must_list;  /* the last listing failed, or is out of date */
    bool has_news;   /* an entry has changed; for the caller to clear */
};

#define KEY_INDEX_NONE ((struct key_index){.database = DATABASE_NONE})

/* Reads all entries of its open database. `wanted` is as for tables_detect. */
int key_index_fill(struct key_index *index, const struct format *wanted, struct error *error);
/* Opens the database first. */
int key_index_load(struct key_index *index, const char *path, enum database_access access,
                   const struct format *wanted, struct error *error);
/* Its entries stay readable. */
void key_index_release(struct key_index *index);
/* The entries that it has read, in the envelope of `like`. Null without memory. */
struct image *key_index_image(const struct key_index *index, const struct image *like);
/*
 * What text_cache_tidy makes of an image of its entries, such as null. Its records then share the
 * entries that have moved.
 */
struct image *key_index_unload(struct key_index *index, const struct image *stored);

int key_index_list(struct key_index *index, struct error *error);
/* Takes note of the rows that were added since then. */
int key_index_list_added(struct key_index *index, struct error *error);
int key_index_read_stale(struct key_index *index, struct error *error);
/* Verifies records in turn, until `*left` of them are done or it has read about `budget` bytes. */
int key_index_verify(struct key_index *index, size_t *left, size_t budget, struct error *error);

/* Finds the record, or adds one without rows. Null without memory. */
struct record *key_index_claim(struct key_index *index, struct text key);
void key_index_mark_stale(struct key_index *index, struct record *record);
/* `entry` may be null. `by_name` must have room. */
void key_index_set_entry(struct key_index *index, struct record *record, struct entry *entry);
/* False without memory. */
bool key_index_add_id(const struct key_index *index, struct record *record, int64_t id);
/* In a transaction of its own, unless one is open. */
int key_index_fetch(struct key_index *index, const struct record *record,
                    struct stored_rows *stored, struct error *error);
