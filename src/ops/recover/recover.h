/* Working out what a damaged store should hold. This writes nothing. */
#pragma once

#include "backend/file/rescue.h"
#include "ops/recover/fill_gaps.h"

/* Start from {0}. It points into the rescue. */
struct recovery {
    struct error damage; /* what is wrong; its code is 0 for a healthy store */
    bool is_foreign;     /* the file is valid, but of another format, so nothing of it is used */
    struct state_reader reader;
    struct load_options options;
    struct snapshots snapshots;
    const struct snapshot *newest; /* the newest good one, or null */
    struct image *reference;
    struct salvage salvage;
    struct filled_store result; /* has the result */
};

/* Sets `damage`, for a file that has been read. Of `options`, the format and the id key count. */
int recovery_examine(struct recovery *recovery, const struct rescue *rescue,
                     const struct store_options *options, struct error *error);
/* Then, if there is damage. Fails with -ENODATA if nothing is left to make a store from. */
int recovery_plan(struct recovery *recovery, const struct rescue *rescue, struct error *error);
void recovery_release(struct recovery *recovery);
