/* The CHOFF server's own records in its envelope: times, a count of writes and deleted ids. */
#pragma once

#include "format/format.h"

/* The format's hooks of the same names. An id that is both deleted and present is present. */
void choff_bookkeep(struct buffer *envelope, const struct commit_summary *summary);
void choff_vacuum(struct buffer *envelope, int64_t now);
void choff_mark_rotation(struct buffer *envelope, int64_t now);
