/*
 * Makes the entries of a large JSON store while it is parsed, and moves their texts to the cache as
 * it goes. A text that an earlier image has in the cache is shared, and so not written again.
 */
#pragma once

#include "backend/cache/text_cache.h"

struct intake {
    struct text_cache cache;
    struct map known; /* the earlier image's entries, by the hashes of their bytes */
    uint64_t *hashes; /* its keys */
    size_t waiting;   /* bytes on the heap, from the place below on */
    size_t collection;
    size_t item;
};

/* For a file of `size` bytes. `earlier` may be null, and must outlive the intake. */
struct intake intake_of(const char *neighbour, uint64_t size, const struct image *earlier);
void intake_release(struct intake *intake);

/* These accept a null intake, which leaves all on the heap. */

/* As entry_new. */
struct entry *intake_entry(struct intake *intake, struct text value);
/* Call it now and then, with the image that the entries are added to. */
void intake_follow(struct intake *intake, const struct image *image);
/* That image has been replaced by another. */
void intake_restart(struct intake *intake);
