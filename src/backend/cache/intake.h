/*
 * Makes the entries of a large JSON store while it is parsed, while another thread moves their
 * texts to the cache. A text that an earlier image has in the cache is shared, and so not written
 * again.
 */
#pragma once

#include "backend/cache/text_cache.h"
#include "base/work_queue.h"

/* Where an entry stands in the image, whose arrays move as it grows. */
struct item_place {
    size_t collection;
    size_t item;
};

struct intake {
    struct text_cache cache;
    struct map known;       /* the earlier image's entries, by the hashes of their bytes */
    uint64_t *hashes;       /* its keys */
    struct item_place next; /* the first that has not been handed to the writer */
    size_t waiting;         /* bytes on the heap, from there on */

    /* Until it is drained, the writer has the cache and these entries to itself. */
    struct work_queue writer;
    struct collection handed;
    struct item_place *places;
    size_t place_capacity;
};

/* For a file of `size` bytes. `earlier` may be null, and must outlive the intake. */
struct intake intake_of(const char *neighbour, uint64_t size, const struct image *earlier);
void intake_release(struct intake *intake);

/* These accept a null intake, which leaves all on the heap. */

/* As entry_new. */
struct entry *intake_entry(struct intake *intake, struct text value);
/* Call it now and then, with the image that the entries are added to. */
void intake_follow(struct intake *intake, const struct image *image);
/* Call it when no more are added. The last few may stay on the heap. */
void intake_finish(struct intake *intake, const struct image *image);
/* That image has been replaced by another. */
void intake_restart(struct intake *intake);
