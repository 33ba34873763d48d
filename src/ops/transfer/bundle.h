/* A bundle is a zip or a directory. This chooses the files in it to import, and their order. */
#pragma once

#include "base/error.h"

struct bundle_file {
    char *path; /* inside the zip or directory */
    uint64_t size;
    uint64_t index; /* in the zip */
};

/* Start from {0}. */
struct bundle {
    struct bundle_file *items;
    size_t count;
    size_t capacity;
};

void bundle_release(struct bundle *bundle);
/* Passes over hidden files and all that is not named as JSON. False without memory. */
bool bundle_offer(struct bundle *bundle, const char *path, uint64_t size, uint64_t index);
/*
 * If any file has a format's `export_stem`, keeps only such files, since the rest of an owner's
 * export holds no entries. Sorts by name. Fails with -ENOENT if there is no file.
 */
int bundle_choose(struct bundle *bundle, struct error *error);
/* The sum of the sizes, or UINT64_MAX if that overflows. */
uint64_t bundle_size(const struct bundle *bundle);
