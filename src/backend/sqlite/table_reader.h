/* Reading the entries in an owner's SQLite database, as its format's `database_table` directs. */
#pragma once

#include "model/image.h"

/* Told the size of each row before it is parsed. An error stops the reading. */
typedef int row_counter(void *context, size_t size, struct error *error);

/* Opens the database read-only, and adds its entries to `image`, which gives the format. */
int table_read(const char *path, struct image *image, row_counter *count, void *context,
               struct error *error);
