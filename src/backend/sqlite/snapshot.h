/* Copies of a database, made with SQLite's backup API. */
#pragma once

#include "backend/sqlite/database.h"
#include "model/changeset.h"

#include <sys/stat.h>

/* Fills the empty file at `path`. The copy has no log, so that it is one file. It is not synced. */
int database_copy(const struct database *database, const char *path, struct error *error);
/*
 * If reading all of the database at once would hold up its owner for long, opens `copy` on a
 * temporary copy, made in short steps. ERROR_BUSY if the owner writes too often for that.
 */
int database_copy_for_reading(const struct database *database, struct database *copy,
                              struct error *error);
/*
 * Makes a durable copy at `path` by way of `temporary`, with the changes applied to it. Under root,
 * `owner` gets the file.
 */
int database_snapshot(const struct database *database, const struct changeset *changeset,
                      const char *path, const char *temporary, const struct stat *owner,
                      struct error *error);
