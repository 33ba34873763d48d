/* Committing to a directory: the backend's `commit` and `was_committed`. */
#pragma once

#include "backend/directory/directory_backend.h"

/* A new file has this name in its directory until the rename. */
#define TEMPORARY_NAME ".entryfs-tmp"

int directory_commit(struct backend *backend, const struct changeset *changeset, bool *is_applied,
                     struct error *error);
int directory_was_committed(struct backend *backend, const struct intent *intent,
                            struct error *error);
/* Syncs the directory of the last rename, if that is still to do. */
int publish_finish(struct directory_backend *self, struct error *error);
