/*
 * A paginated rollout numbers its records, and others point into it by ordinal and byte offset:
 * Codex's database at each turn, and each fork, which holds no copy of the history that it shares.
 * So an edit keeps every ordinal, and every line's end where that is possible.
 */
#pragma once

#include "base/error.h"
#include "format/directory/revision.h"

/*
 * Puts an empty event in place of each record that was removed, numbers new records where an
 * ordinal is free, and pads shortened lines with spaces. Does nothing to a legacy rollout.
 */
void offsets_keep(struct revision *revision);
/* Whether a record ends elsewhere even so, because a line has grown. */
bool offsets_have_moved(const struct revision *revision);

/* Refuses an edit that moves what a fork points at, and names the fork. */
int offsets_check_forks(struct revision *revision, struct error *error);
/*
 * An entry has no padding, so a copy of a rollout may be shorter than its original. This pads a new
 * file to suit the forks that are here, and points a fork at the right place in its source.
 */
int offsets_fit_copy(struct revision *revision, size_t header, struct error *error);

/* Returns 1 and adds the path of the rollout with this id, or returns 0. */
int codex_find_rollout(const char *root, struct text id, struct buffer *path, struct error *error);
/* Names the forks of a rollout that has been removed. */
void codex_report_orphans(const char *root, const char *path, const struct text_sink *notices);
