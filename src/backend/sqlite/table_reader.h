/* Reading the checkpoints in forge-reasoning's SQLite database, as its export would have them. */
#pragma once

#include "ops/transfer/source.h"

/* Opens the database read-only. `name` names it in errors. */
int forge_db_read(struct intake *intake, const char *path, const char *name, struct error *error);
