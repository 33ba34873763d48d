/* Checking a whole store: every problem in it, with its line and column in the file. */
#pragma once

#include "model/image.h"
#include "store/store.h"

struct finding {
    size_t line;
    size_t column;
    const char *directory; /* both null for a problem outside the entries; they live in the image */
    const char *name;
    char *message;
    size_t hint; /* as in struct error */
    bool is_warning;

    const char *at; /* in the image's entry or envelope */
    size_t order;
};

/* In the order of the file. Start from {0}. */
struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
    bool failed;
};

/* The image's entries must have names. */
int check_image(const struct image *image, struct findings *findings, struct error *error);
/*
 * For a store that is not one JSON text. A line and column are then those in the entry's own file,
 * and the entries may be unloaded.
 */
int check_entries(const struct image *image, struct findings *findings, struct error *error);
/*
 * Checks an open store as it is on the disk. `image` is its store_file_image, and `omissions` is
 * what it was opened with.
 */
int check_store(struct store *store, const struct image *image, const struct omissions *omissions,
                struct findings *findings, struct error *error);
/*
 * Only the warnings that a store may be of no use as it is: its content is not shown, or its owner
 * cannot read its version or reach some entries. It is quick, and sets only each `message`.
 */
int check_usability(const struct image *image, struct findings *findings, struct error *error);
/* The warning for a store that shows no entry though its file has content. Null for any other. */
const char *check_hidden_content(const struct image *image);
void findings_release(struct findings *findings);
