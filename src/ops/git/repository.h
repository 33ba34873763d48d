/* The git repository in a mount, and the settings that make it fit for entries. */
#pragma once

#include "format/format.h"
#include "ops/git/git.h"

/* git exited with a failure. What it printed is still in `git`, for the caller to show. */
#define ERROR_GIT_FAILED (-ECANCELED)

/* Set `git.directory`, which is the mountpoint, and `error`. Start the rest from zero. */
struct repository {
    struct git git;
    struct error *error;
    bool is_new;           /* repository_prepare made it */
    bool has_new_identity; /* repository_prepare set a name and an address from the login */
};

/* Runs git, and returns its exit status or a negative errno. */
#define repository_ask(repository, ...)                                                            \
    git_run(&(repository)->git, GIT_ARGUMENTS(__VA_ARGS__), (repository)->error)

/* Runs git. Unless it exits with 0, the result is ERROR_GIT_FAILED, with `hint` as what to do. */
int repository_run(struct repository *repository, const char *hint, const char *const *arguments);
#define repository_do(repository, ...)                                                             \
    repository_run((repository), "mend what it reports, and run this again",                       \
                   GIT_ARGUMENTS(__VA_ARGS__))

/* Makes the repository if there is none, and adds whatever settings it lacks. */
int repository_prepare(struct repository *repository, const struct format *format);
