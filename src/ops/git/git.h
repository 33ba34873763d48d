/* Running git, with no shell in between. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Start with `directory` set, or null for the present one, and the rest {0}. */
struct git {
    const char *directory;
    struct buffer output; /* of the last run, as are the errors */
    struct buffer errors;
};

void git_release(struct git *git);

#define GIT_ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * Returns git's exit status, or a negative errno if it did not run to its end. Variables that would
 * send git to another repository, such as GIT_DIR, do not reach it.
 */
int git_run(struct git *git, const char *const *arguments, struct error *error);
/* The first line of the output, valid until the next run. */
const char *git_answer(struct git *git);
