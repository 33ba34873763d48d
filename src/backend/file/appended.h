/*
 * Following a JSON Lines file as it grows, by reading only the new bytes.
 *
 * An owner that rewrites the file in place can leave it larger too, and only the old bytes tell the
 * two apart. So the last known line is checked at once, and all the old bytes are compared later:
 * after a pause in proportion to the file's size, and before any commit. A small file is compared
 * at once. If they differ, the file is read whole, like any other outside change.
 */
#pragma once

#include "backend/file/file_backend.h"

/*
 * Reports the appended lines before the offset `end` to the host. Returns 1 if the file needs a
 * look as a whole instead.
 */
int appended_take(struct file_backend *self, uint64_t end, struct error *error);
/* Compares the old bytes now, if that is still to be done. ERROR_OVERTAKEN if they differ. */
int appended_verify(struct file_backend *self, struct error *error);
