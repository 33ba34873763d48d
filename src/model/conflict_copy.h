/*
 * When two machines change one file, a sync tool keeps the losing version under a new name beside
 * it. Such a conflict copy is not a new entry.
 */
#pragma once

#include <stdbool.h>

bool name_is_conflict_copy(const char *name);
