/* The git repository in a mount, and the settings that make it fit for entries. */
#pragma once

#include "ops/git/git.h"

struct repository {
    const struct invocation *invocation; /* its mountpoint is the working tree */
    struct git git;
    struct error *error;
};

/* Runs git, and returns its exit status or a negative errno. */
#define repository_ask(repository, ...)                                                            \
    git_run(&(repository)->git, GIT_ARGUMENTS(__VA_ARGS__), (repository)->error)

/* Runs git. If that fails, passes on what it said and returns an error that ends in `advice`. */
int repository_run(struct repository *repository, const char *advice, const char *const *arguments);
#define repository_do(repository, ...)                                                             \
    repository_run((repository), "mend what it reports, and run this again",                       \
                   GIT_ARGUMENTS(__VA_ARGS__))

/* Makes the repository if there is none, and adds whatever settings it lacks. */
int repository_prepare(struct repository *repository, const struct format *format);
