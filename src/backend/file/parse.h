/*
 * The first half of loading: streams a file through the scanner and cuts it into an image without
 * a format. Every array that could be a collection is one, with only its frame and items set.
 */
#pragma once

#include "model/image.h"

#include <sys/types.h>

/* Returns the bytes read, 0 at the end, or a negative errno. */
struct byte_reader {
    ssize_t (*read)(void *context, void *data, size_t size);
    void *context;
};

/* `intake` is null to leave the texts on the heap, and `sieve` to keep every entry. */
struct intake;
struct sieve;
int image_parse(const struct byte_reader *reader, struct intake *intake, struct sieve *sieve,
                struct image **image, struct error *error);

/* Adds the next entry of a file, and keeps the `gap` before it. False without memory. */
bool collection_add_parsed(struct collection *collection, struct entry *entry, struct text gap);

/* Whether an object-shaped image stands on one line, space around it aside. */
bool image_is_one_line(const struct image *image);
/* Turns an object-shaped image into JSON Lines with that object as the only entry. */
int image_make_lines(struct image **image, struct error *error);
