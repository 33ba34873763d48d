/*
 * Reading the JSON files of a zip as they unpack, with nothing written to disk. A zip inside it is
 * unpacked into memory first, since a zip's directory is at its end.
 */
#pragma once

#include "ops/transfer/bundle.h"

enum {
    ZIP_DEPTH_MAX = 4,        /* zips inside one another, the outermost included */
    ZIP_MEMBERS_MAX = 250000, /* in all the zips of an import together */
};

/* Whether a file that begins with these bytes, at least four, is a zip. */
bool unzip_recognises(struct text front);
/* `name` names the zip in errors. */
int unzip_path(struct import_sources *sources, const char *path, const char *name,
               enum bundle_goal goal, struct error *error);
/* For a zip from a pipe. */
int unzip_text(struct import_sources *sources, struct text zip, const char *name,
               enum bundle_goal goal, struct error *error);
