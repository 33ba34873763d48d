/* Reading the entries in an owner's SQLite database, in order to import them. */
#pragma once

#include "model/image.h"

/* Told the size of each entry. An error stops the reading. */
typedef int row_counter(void *context, size_t size, struct error *error);

/* Opens the database read-only. The entries have no names. An unreadable row is an error. */
int table_read(const char *path, struct image **image, row_counter *count, void *context,
               struct error *error);
