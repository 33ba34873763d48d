/* The git merge driver: JSON is merged by key, and any other text by `git merge-file`. */
#pragma once

#include "format/format.h"
#include "ops/git/git.h"

struct merge_job {
    const char *base; /* these three are the paths of git's temporary files */
    const char *ours; /* the result replaces this one */
    const char *theirs;
    const char *path;            /* of the file being merged, from the root of the mount */
    const struct format *format; /* of the store; may be null */
    unsigned marker_size;
};

/*
 * Returns 0 for a clean merge, a positive number if conflicts remain, or a negative errno. If it
 * had to run git, what that printed is left in `git`.
 */
int merge_driver_run(const struct merge_job *job, struct git *git, struct error *error);
