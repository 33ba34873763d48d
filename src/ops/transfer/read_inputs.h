/* Reading whatever a path leads to: a JSON file, a pipe, a directory, a zip or a database. */
#pragma once

#include "ops/transfer/source.h"

/* `name` is the path as the user wrote it. Adds at least one file, or fails. */
int read_inputs(struct import_sources *sources, const char *path, const char *name,
                struct error *error);
