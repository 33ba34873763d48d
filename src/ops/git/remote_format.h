/* Telling whether a remote holds the entries of another format than the mount's. */
#pragma once

#include "model/image.h"
#include "ops/git/repository.h"

/*
 * Looks at the first entries of each directory in `commit`. Fails with -EMEDIUMTYPE if a collection
 * of `store` can take none of its own, or if all of them are in collections that `store` lacks.
 */
int remote_format_check(struct repository *repository, const char *commit,
                        const struct image *store);
