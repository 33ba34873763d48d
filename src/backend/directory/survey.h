/* Bringing the catalog up to date with the files. This writes nothing. */
#pragma once

#include "backend/directory/directory_backend.h"

/* Looks at what the watch has noted, or at everything, and reads what has changed. */
int survey_run(struct directory_backend *self, struct error *error);
