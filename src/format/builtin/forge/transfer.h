/* How checkpoints get to forge, as a session export, and from it, out of its database. */
#pragma once

#include "format/database_table.h"
#include "format/session_export.h"

extern const struct session_export FORGE_SESSION_EXPORT;
extern const struct database_table FORGE_TABLE;
