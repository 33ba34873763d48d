/*
 * A snapshot of a directory is a catalog file, and a hard link to each file that it lists:
 * snapshots/NAME/LINE in the state. Since owners only append, the link and a size are the version.
 * A save that was still queued stands in the list itself.
 */
#pragma once

#include "backend/directory/directory_backend.h"

int directory_snapshot(const struct backend *backend, const struct image *image, const char *path,
                       const char *temporary);
int directory_load_snapshot(const struct backend *backend, const char *path, struct image **image,
                            struct error *error);
/* Removes the links of snapshots whose lists are gone. Returns a negative errno. */
int snapshot_links_prune(const struct directory_backend *self);
/* Replaces a secret in one snapshot. Returns 1 if it held it. */
int snapshot_purge(struct directory_backend *self, const char *path, struct secret *secret,
                   bool is_dry, struct error *error);
