/* Attaching the repository in a mount to a remote, which becomes "origin". */
#pragma once

#include "model/image.h"
#include "ops/git/repository.h"

struct upstream {
    char *branch;  /* the remote's branch that the mount now follows; to free, even on failure */
    bool is_empty; /* the remote has no branch yet, so nothing was merged */
};

/*
 * Commits the entries, and merges in the remote's. It pushes nothing. `store` gives the mount's
 * format and collections, and a remote of another format is refused before anything changes.
 */
int remote_attach(struct repository *repository, const char *given_url, const struct image *store,
                  struct upstream *upstream);
