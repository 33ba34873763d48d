/*
 * Where an owner keeps its entries in SQLite. backend/sqlite/ makes its queries from this.
 *
 * An entry is one row of one table, and any rows of a second table that have the same key. It is an
 * entry of the format's first type. Columns that are not listed here are never read or written.
 */
#pragma once

#include "format/format.h"

enum {
    COLUMNS_MAX = 8
};

enum cell_type {
    CELL_NULL,
    CELL_INTEGER, /* its bytes are decimal digits */
    CELL_TEXT,
    CELL_BLOB,
};

struct cell {
    enum cell_type type;
    struct buffer bytes;
};

/* The cells of the listed columns, in their order. Start from {0}. */
struct row {
    int64_t id; /* SQLite's rowid, in a row that was read */
    struct cell cells[COLUMNS_MAX];
};

/* Start from {0}. */
struct row_list {
    struct row *items;
    size_t count;
    size_t capacity;
};

/* What one entry is made of. */
struct entry_rows {
    const struct row *row;
    const struct row_list *children;
};

/* The names are plain SQL identifiers. */
struct database_table {
    const char *name;
    const char *columns[COLUMNS_MAX + 1]; /* the key's come first; the list ends with null */
    size_t key_count;                     /* how many of them tell its rows apart */
    /* If set, only rows with this text in this column count. */
    const char *filter_column;
    const char *filter_value;
};

struct database_schema {
    struct database_table entries;
    struct database_table children; /* optional; its key begins with that of `entries` */
    /*
     * The owner adds a row for each version. The last one that `to_entry` accepts counts, and the
     * key has no index.
     */
    bool keys_repeat;

    /* Adds the entry that the rows stand for. ERROR_INVALID if the owner could not read them. */
    int (*to_entry)(struct buffer *out, struct entry_rows rows, struct error *error);
    /*
     * Fills in the rows for an entry, in the bytes of `old` wherever that agrees. `old` is all null
     * for a new entry. It must accept all that `to_entry` makes, and all that is valid.
     */
    int (*to_rows)(struct row *row, struct row_list *children, struct text entry,
                   struct entry_rows old, struct error *error);
    /*
     * Optional. Refuses a change that is valid, but not safe for the owner. `previous` is what the
     * entry replaces, and `original` what it was copied from. Either may be missing.
     */
    int (*check_change)(struct text entry, struct text previous, struct text original,
                        struct error *error);
};

void row_release(struct row *row);
/* Whether memory ran out while it was filled in. */
bool row_has_failed(const struct row *row);
void row_list_release(struct row_list *list);
/* Adds a row of null cells. Null without memory. */
struct row *row_list_add(struct row_list *list);

/* Missing for a null cell. */
struct text cell_text(const struct cell *cell);
bool cell_equal(const struct cell *a, const struct cell *b);
/* A JSON string becomes text, a number an integer, and anything else null. */
void cell_set_json(struct cell *cell, struct text value);
/* The reverse. */
void cell_add_json(struct buffer *out, const struct cell *cell);
/* Fills a cell's bytes with a JSON value, in the bytes and the layout of `old`, if that is JSON. */
void cell_splice_json(struct cell *cell, struct text value, struct text old);
