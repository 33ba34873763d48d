/* Reading the store file: when it is opened, and whenever another program has written it. */
#pragma once

#include "backend/backend.h"

/* The backend's `load` and `refresh`. */
int read_store_first(struct backend *backend, const struct load_options *options,
                     enum store_past past, struct image **image, struct error *error);
int read_store_if_changed(struct backend *backend, struct error *error);

/*
 * Reads `fd` as a later version of the store, with named entries. `*status` is the file's at the
 * time. ERROR_BUSY while it is being written.
 */
int read_store_fd(const struct backend *backend, int fd, struct stat *status, struct image **image,
                  struct error *error);
