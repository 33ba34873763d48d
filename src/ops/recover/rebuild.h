/*
 * Replacing a damaged store file with what recover.h finds that it should hold.
 *
 *     rebuild_examine, [rebuild_finish, if recovery.damage is set], rebuild_release
 */
#pragma once

#include "ops/recover/recover.h"

/* Start from {.is_dry = ..., .rescue = RESCUE_NONE}. */
struct rebuild {
    bool is_dry;    /* take no lock, and write nothing */
    bool is_in_use; /* another entryfs process has the store open for writing */
    struct rescue rescue;
    struct recovery recovery;
};

int rebuild_examine(struct rebuild *rebuild, const char *path, const struct store_options *options,
                    struct error *error);
int rebuild_finish(struct rebuild *rebuild, struct error *error);
void rebuild_release(struct rebuild *rebuild);
