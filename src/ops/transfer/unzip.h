/* Reading the JSON files of a zip as they unpack, with nothing written to disk. */
#pragma once

#include "ops/transfer/source.h"

/* `name` names the zip in errors. */
int unzip_path(struct intake *intake, const char *path, const char *name, struct error *error);
/* For a zip that came through a pipe: its directory is at its end, so it must be held whole. */
int unzip_text(struct intake *intake, struct text zip, const char *name, struct error *error);
