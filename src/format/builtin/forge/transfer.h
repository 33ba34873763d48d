/* How checkpoints get to forge, as a session export, and how its database holds them. */
#pragma once

#include "format/database.h"
#include "format/session_export.h"

extern const struct session_export FORGE_SESSION_EXPORT;
extern const struct database_schema FORGE_DATABASE;
