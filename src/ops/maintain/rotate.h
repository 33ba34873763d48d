/*
 * Splitting a store, in memory, into its oldest entries and the rest. rotator.h writes the files.
 */
#pragma once

#include "model/image.h"

/* Start from {0}. Both are whole stores of the same format, or null if nothing has to move. */
struct rotation {
    struct image *live;
    struct image *archive;
};

void rotation_release(struct rotation *rotation);

/*
 * Moves entries to `archive` until `live`, with its envelope brought up to date, is under `size`
 * bytes. The oldest go first, then those without a time in the order of the file. Fails with
 * -ERANGE if the store would be too large even without entries.
 */
int rotate_image(const struct image *present, uint64_t size, int64_t now, struct rotation *rotation,
                 struct error *error);
