/*
 * Strays: side files that look meant for the store, such as notes/prefs.md. Their writer saw no
 * error, but the owner will never read them. Only names are judged.
 */
#pragma once

#include "store/store.h"

/* `path` is within the mount, and `advice` says what to do. */
typedef void stray_visitor(void *context, const char *path, const char *advice);

/* Visits them in the order of their paths. `image` tells which directories are collections. */
int strays_visit(struct store *store, const struct image *image, stray_visitor *visit,
                 void *context, struct error *error);
