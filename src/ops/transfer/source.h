/* What an import has read: stores and single entries, each as an image. */
#pragma once

#include "backend/file/load.h"
#include "ops/meter.h"

enum incoming_form {
    INCOMING_STORE,
    INCOMING_ENTRY, /* as JSON Lines with one entry, which may span lines */
    INCOMING_ROWS,  /* of a database, so a place in the image means nothing to the user */
};

struct incoming {
    char *name; /* for errors */
    enum incoming_form form;
    struct image *image;
};

/* Start from {0}. */
struct intake {
    /* The store that will take the entries, or null. It helps to tell an entry from a store. */
    const struct image *target;
    const char *id_key;
    struct meter *meter;

    struct incoming *files;
    size_t count;
    size_t capacity;
    uint64_t bytes; /* unpacked, of all files; at most IMAGE_SIZE_MAX */
};

void intake_release(struct intake *intake);
/* Reads one JSON text. */
int intake_read(struct intake *intake, const char *name, const struct source *source,
                struct error *error);
/* Takes a reference of its own. */
int intake_add(struct intake *intake, const char *name, enum incoming_form form,
               struct image *image, struct error *error);
/* -EFBIG if `more` bytes would take the intake past its limit. */
int intake_check_room(const struct intake *intake, uint64_t more, struct error *error);

/* Gives the error the file, and the line and column of `at`, which lies in one of its entries. */
int incoming_locate(const struct incoming *incoming, const char *at, struct error *error);
