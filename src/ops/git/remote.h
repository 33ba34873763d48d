/* Attaching the repository in a mount to a remote, which becomes "origin". */
#pragma once

#include "ops/git/repository.h"

struct upstream {
    char *branch;  /* the remote's branch that the mount now follows; to free, even on failure */
    bool is_empty; /* the remote has no branch yet, so nothing was merged */
};

/* Commits the entries, and merges in the remote's. It pushes nothing. */
int remote_attach(struct repository *repository, const char *given_url, struct upstream *upstream);
