/*
 * Processes that save to a store of pairs (support/pairs.h) mounted on mnt, and remember which
 * saves returned success. Each counts upwards through a few entries of its own, in place and by
 * rename, and ends at its first error.
 */
#pragma once

#include <stddef.h>

/* Forgets all earlier saves. */
void writers_reset(void);
/* Returns once they have made this many saves, and leaves them running. */
void writers_start(size_t saves);
/* Ends them, if there are any. One that is in a call to the mount ends when that returns. */
void writers_stop(void);
size_t writers_acknowledged(void);
/* Fails the test unless each entry is its last acknowledged save, or one that was tried later. */
void writers_check(const char *pairs);
