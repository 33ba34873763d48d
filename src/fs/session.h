/* Making the libfuse session and mounting it, or saying why that cannot be done. */
#pragma once

#include "fs/mount_state.h"

/* Sets `session` and `is_mounted` as far as it gets. */
int session_mount(struct fs *fs, struct error *error);
