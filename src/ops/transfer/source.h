/* The sources of an import: each file that it has read, held as an image. */
#pragma once

#include "backend/file/load.h"
#include "ops/meter.h"

enum source_origin {
    SOURCE_STORE,
    SOURCE_ENTRY,    /* a single entry, held as JSON Lines even if it spans lines */
    SOURCE_DATABASE, /* errors then have no line and column */
};

struct import_source {
    char *name; /* for errors */
    enum source_origin origin;
    struct image *image;
};

/* Start from {0}. */
struct import_sources {
    /* The store that will take the entries, or null. It helps to tell an entry from a store. */
    const struct image *target;
    const char *id_key;
    struct meter *meter;

    struct import_source *files;
    size_t count;
    size_t capacity;
    uint64_t bytes; /* unpacked, of all files; at most IMAGE_SIZE_MAX */
};

void import_sources_release(struct import_sources *sources);
/* Reads one JSON text. */
int import_sources_read(struct import_sources *sources, const char *name,
                        const struct byte_reader *reader, struct error *error);
/* Takes a reference of its own. */
int import_sources_add(struct import_sources *sources, const char *name, enum source_origin origin,
                       struct image *image, struct error *error);
/* -EFBIG if `more` bytes would take the import past its limit. */
int import_sources_check_size(const struct import_sources *sources, uint64_t more,
                              struct error *error);

/* Sets the error's file, line and column to those of `at`, which points into an entry. */
int import_source_locate(const struct import_source *source, const char *at, struct error *error);
