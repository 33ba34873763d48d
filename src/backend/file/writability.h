/* Whether this process may replace a store file. */
#pragma once

#include <sys/stat.h>

/* Why the file cannot be replaced by a rename, as "cause; what to do". Null if it can. */
const char *store_obstacle(const char *path, const struct stat *status);
