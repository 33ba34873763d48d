/* Reading the JSON files of a zip as they unpack, with nothing written to disk. */
#pragma once

#include "ops/transfer/source.h"

/* `name` names the zip in errors. */
int unzip_path(struct import_sources *sources, const char *path, const char *name,
               struct error *error);
/* For a zip from a pipe, which must be read into memory first: its directory is at its end. */
int unzip_text(struct import_sources *sources, struct text zip, const char *name,
               struct error *error);
