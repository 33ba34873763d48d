/* Who removed which file lately, so that it can come back if their replacement is refused. */
#pragma once

#include "base/map.h"
#include "model/file.h"
#include "store/store.h"

/* Start from {0}. */
struct removals {
    struct map by_place;
    struct removal *oldest;
    struct removal *newest;
    size_t bytes;
};

/* Keeps a copy of `file`. Without memory it forgets, and the entry is only in the trash. */
void removals_add(struct removals *removals, struct entry_key key, pid_t process,
                  const struct file *file);
/* The file, if this process was the last to remove it. Valid until the next removals_add. */
const struct file *removals_find(const struct removals *removals, struct entry_key key,
                                 pid_t process);
/* The same, whoever removed it. */
const struct file *removals_find_any(const struct removals *removals, struct entry_key key);
void removals_release(struct removals *removals);
