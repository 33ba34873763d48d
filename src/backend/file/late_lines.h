/*
 * Late lines: those that land in a JSON Lines file after a commit has replaced it, because their
 * writer had begun to open it before. That writer's next line goes to the new file. So a late line
 * belongs after all that the commit wrote and carried over, and before all that was appended since.
 * The host queues it at that place, and the next commit writes it there.
 *
 * The old file keeps its temporary name until then. The intent says how much of it was carried
 * over, and how much more has been queued. So after a crash, too, each line is taken exactly once.
 */
#pragma once

#include "backend/file/file_backend.h"

/* Call it right after a commit: it gives an appending program time to finish its line. */
void late_lines_await(const struct file_backend *self);
/*
 * Reports the late lines in the replaced file. Returns 1 if that was changed in any other way.
 * ERROR_BUSY while someone holds it open.
 */
int late_lines_take(struct file_backend *self, struct error *error);
/*
 * After a crash: if `*fd` is the file that the commit of `intent` replaced, and it may have late
 * lines, takes it as the replaced file and returns 1.
 */
int late_lines_resume(struct file_backend *self, int *fd, const struct intent *intent,
                      struct error *error);
