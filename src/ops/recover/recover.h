/*
 * Working out what a damaged store should hold. Only rebuild_finish replaces the file.
 *
 * recover.c decides whether the store is damaged, picks the newest usable snapshot as the
 * "reference", and runs these steps:
 *
 * 1. fragments*.c find the whole JSON values that are left in the damaged text.
 * 2. salvage*.c assign those values to collections, and build a valid store from them.
 * 3. inventory.c lists the entries that the reference and state.db know of, and pairs them with the
 *    salvaged entries.
 * 4. fill_gaps_choose.c decides for each entry which version to keep, if any, and fill_gaps.c
 *    assembles the result, with a note of where each entry came from.
 *
 * Two terms are used throughout. A "segment" is a part of the text that parses without an error. A
 * "stale tail" is what remains of an older, longer text after a program wrote a shorter one over it
 * without truncating the file.
 */
#pragma once

#include "backend/file/damaged_file.h"
#include "ops/recover/fill_gaps.h"

/* Start from {0}. It points into the `struct rescue`, which must outlive it. */
struct recovery {
    struct error damage; /* what is wrong; its code is 0 for a healthy store */
    bool is_foreign;     /* the file is valid, but of another format, so nothing of it is used */
    struct state_reader reader;
    struct load_options options;
    struct snapshots snapshots;
    const struct snapshot *newest; /* the newest usable snapshot, or null */
    struct image *reference;
    struct salvage salvage;
    struct filled_store result; /* the recovered store */
};

/*
 * The first step, once the rescue has read the file: sets `damage`. Of `options`, only the format
 * and the id key are used.
 */
int recovery_examine(struct recovery *recovery, const struct rescue *rescue,
                     const struct store_options *options, struct error *error);
/*
 * The second step, if there is damage: sets `result`. Fails with -ENODATA if nothing is left to
 * make a store from.
 */
int recovery_plan(struct recovery *recovery, const struct rescue *rescue, struct error *error);
void recovery_release(struct recovery *recovery);

/*
 * After rescue_begin: locks the store unless `is_dry`, reads it, and sets the recovery's `damage`.
 * `*is_in_use` tells that another entryfs process has the lock, which is no failure.
 */
int rebuild_examine(struct rescue *rescue, struct recovery *recovery,
                    const struct store_options *options, bool is_dry, bool *is_in_use,
                    struct error *error);
/* Then, if there is damage: works out the new store, and writes it unless `is_dry`. */
int rebuild_finish(struct rescue *rescue, struct recovery *recovery, bool is_dry,
                   struct error *error);
