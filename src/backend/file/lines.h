/* Reading parts of a JSON Lines file, and comparing it with an image. */
#pragma once

#include "backend/backend.h"

/* Adds the bytes from `begin` up to `end` or the end of the file. Returns a negative errno. */
int range_read(int fd, uint64_t begin, uint64_t end, struct buffer *out);

/* These return 1, 0 or a negative errno. */

/* Whether the file begins with the bytes of `image`. */
int lines_begin_file(const struct image *image, int fd);
/*
 * A quick sign of the same, for an image of `size` bytes: whether the end of its last line is in
 * its place. Up to LINES_SMALL_SIZE, it compares all.
 */
#define LINES_SMALL_SIZE ((uint64_t)64 << 10)
int lines_end_at(const struct image *image, int fd, uint64_t size);

/*
 * Cuts `text` into entries without names, in an image like `stored`. `*size` is how much of the
 * text they take; the rest is a half-written line. If the text `continues` the bytes of `stored`,
 * the entries keep the space before them, and the image has the frame of the two joined.
 * ERROR_INVALID if the text is anything but more lines.
 */
int lines_parse(struct text text, const struct image *stored, bool continues, struct image **lines,
                size_t *size, struct error *error);

/* Loads the first `size` bytes of a file. */
int lines_load(int fd, uint64_t size, const struct load_options *options, struct image **image,
               struct error *error);
/*
 * Loads a JSON Lines file of `size` bytes without its half-written last line. ERROR_INVALID if it
 * is anything else.
 */
int lines_load_finished(int fd, uint64_t size, const struct load_options *options,
                        struct image **image, struct error *error);
