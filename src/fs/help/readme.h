/* .help/README.md: what someone who meets this mount needs to know. It quotes no entry. */
#pragma once

#include "fs/mount_state.h"

void readme_add(struct buffer *out, const struct fs *fs);
/* COLLECTION.schema.json. A name that would be too long is cut, and gets a hash. */
struct name help_schema_name(const struct collection *collection);
