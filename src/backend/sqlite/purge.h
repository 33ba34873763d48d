/* Clearing a secret out of a database. Both return a set of enum purge_outcome. */
#pragma once

#include "backend/backend.h"
#include "backend/sqlite/key_index.h"

/*
 * Once the entries are clean: deletes the rows that hold it and that the owner no longer reads,
 * searches all others, and then clears the free pages and the log.
 */
int key_index_purge(struct key_index *index, struct secret *secret, bool is_dry,
                    struct error *error);
/* Cleans the entries too. The snapshot is replaced whole or not at all, and keeps its times. */
int database_purge_snapshot(const char *path, const struct format *format, struct secret *secret,
                            bool is_dry, struct error *error);
