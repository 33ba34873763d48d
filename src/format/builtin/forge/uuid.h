/* forge wants a UUID for every id. These add one as a JSON string. */
#pragma once

#include "format/session_export.h"

void forge_uuid_add_random(struct buffer *out);
/* Adds `id`, a JSON string, if it is a UUID, and otherwise the UUID that is derived from it. */
void forge_uuid_add(struct buffer *out, struct text id);
/* The UUID that is derived from a file name. */
struct exported_id forge_uuid_of_name(const char *name);
