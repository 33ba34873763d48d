/*
 * Loading a large file for `check` without the entries that have no problem, so that their texts
 * are read once, on any core, and never reach the heap.
 *
 * Once the parser has the first entries of a large array, the sieve guesses their type and judges
 * the rest of the file (backend/file/sieve/verdicts.h). The parser then skips each entry that is
 * sound and has a name of its own. Whatever else there is, it reads as ever. If the guess proves
 * wrong or the file does not load, it is loaded again in full. So a sieve changes no finding.
 *
 * A sifted image is not the file, and must never be written. Its entries get the names that they
 * would have had, provided that no aliases are given.
 */
#pragma once

#include "backend/backend.h"
#include "json/diagnose.h"

/* A run of entries that the image lacks. */
struct omission {
    uint64_t offset;           /* in the image's own text, at the start of an entry */
    struct json_position over; /* where its end would be if it began a text */
};

/* What was left out of an image. Start from {0}. */
struct omissions {
    struct omission *items; /* by offset */
    size_t count;
    size_t capacity;
    size_t entry_count;
    uint64_t size;
    bool was_tried; /* only the first attempt at loading is sifted */
};

/* Leaves it empty, and as tried as it was. */
void omissions_release(struct omissions *omissions);

/*
 * As image_load_fd, for a file of `size` bytes, and fills in `options->omissions`. Returns 1, or 0
 * if the file has to be loaded in full instead.
 */
int image_load_sifted(int fd, uint64_t size, const struct load_options *options,
                      struct image **image, struct error *error);

/*
 * For the parser, as an entry begins at `offset` in the file. The image's last array has those
 * before it. `front` is the text up to the array's opening bracket, with earlier arrays empty.
 * Returns how many bytes to skip, after which another entry begins. Those that have not been read
 * yet will not be.
 */
struct sieve;
uint64_t sieve_skip(struct sieve *sieve, const struct image *image, struct text front,
                    uint64_t offset);
