/* The sources of an import: each file that it has read, held as an image. */
#pragma once

#include "backend/file/load.h"
#include "ops/meter.h"
#include "store/imports/attachments.h"

enum source_origin {
    SOURCE_STORE,
    SOURCE_ENTRY,    /* a single entry, held as JSON Lines even if it spans lines */
    SOURCE_DATABASE, /* errors then have no line and column */
};

struct import_source {
    char *name; /* for errors */
    enum source_origin origin;
    struct image *image;
    /* For an entry that also reads as a store: that store. See import_sources_aim. */
    struct image *as_store;
};

enum {
    PASSED_OVER_NAMES = 20
};

/* Files of zips and directories that were not read. */
struct passed_over {
    size_t count;
    char *names[PASSED_OVER_NAMES]; /* of the first ones */
};

#define INNER_ZIPS_SIZE_MAX ((uint64_t)4 << 30)

/* What the zips of an import have used of their limits. */
struct unpacked {
    uint64_t members;
    uint64_t zip_bytes; /* of zips inside zips */
};

/* Start from {0}. */
struct import_sources {
    const char *id_key;
    const char *collection; /* the user's JSON Pointer, for a new store */
    struct meter *meter;
    const char *state_path; /* of the store; borrowed. With null, no attachment is read. */

    struct import_source *files;
    size_t count;
    size_t capacity;
    uint64_t bytes; /* unpacked, of all files; at most IMAGE_SIZE_MAX */
    struct unpacked unpacked;
    struct passed_over passed_candidates; /* JSON files, zips and directories */
    struct passed_over passed_others;

    struct attachments attachments;
    struct map new_attachments; /* the names of those that are new, each its own value */
    uint64_t attachment_bytes;  /* of all that were read */
    uint64_t new_attachment_bytes;
    struct passed_over passed_attachments; /* each name with a reason */
};

void import_sources_release(struct import_sources *sources);
/* Reads one JSON text. */
int import_sources_read(struct import_sources *sources, const char *name,
                        const struct byte_reader *reader, struct error *error);
/* Takes a reference of its own. */
int import_sources_add(struct import_sources *sources, const char *name, enum source_origin origin,
                       struct image *image, struct error *error);
/* Takes over its bytes. False without memory. */
bool import_sources_attach(struct import_sources *sources, struct attachment attachment);
/*
 * An object such as {"title": "a", "posts": [{}]} can be one entry, or a store with a collection.
 * This takes it for a store where `target` has a collection of the same name.
 */
void import_sources_aim(struct import_sources *sources, const struct image *target);
/* -EFBIG if `more` bytes would take the import past its limit. */
int import_sources_check_size(const struct import_sources *sources, uint64_t more,
                              struct error *error);

/* Sets the error's file, line and column to those of `at`, which points into an entry. */
int import_source_locate(const struct import_source *source, const char *at, struct error *error);
/*
 * Takes the files for keyed or nested JSON where they are laid out like `target`, or for a new
 * store, with a null `target`, where they look like it. `collection` is the user's JSON Pointer, or
 * null.
 */
int import_sources_carve(struct import_sources *sources, const struct image *target,
                         const char *collection, struct error *error);
