/* Where an owner keeps its entries in SQLite. backend/sqlite/ makes its queries from this. */
#pragma once

#include "format/format.h"

/* The names are plain SQL identifiers. The rows are entries of the format's first type. */
struct database_table {
    const char *name;
    /* Only rows with this text in this column are entries. */
    const char *filter_column;
    const char *filter_value;
    const char *order_column; /* a unique integer that grows with each insert */
    const char *key_column;   /* rows with the same key are versions of one entry */
    const char *data_column;
    /* Adds the entry that a row's data stands for. ERROR_INVALID if the data is malformed. */
    int (*row_to_entry)(struct buffer *out, struct text data, struct error *error);
};

/* The format that a SQLite file is read as. Its `database_table` is set. */
const struct format *format_for_databases(void);
