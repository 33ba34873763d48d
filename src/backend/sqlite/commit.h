/* Applying a changeset to a database. */
#pragma once

#include "backend/sqlite/key_index.h"
#include "model/changeset.h"

/*
 * The changes must start from the index's entries. Fails with ERROR_OVERTAKEN, and changes
 * nothing, if another program has changed one of those that it would touch.
 */
int key_index_commit(struct key_index *index, const struct changeset *changeset,
                     struct error *error);
/* For a private copy, inside a transaction: makes the change whatever the rows hold. */
int database_apply(struct database *database, const struct change *change, struct error *error);
