/*
 * Which process removed which file lately. Many programs save by removing a file and creating it
 * again. If the new text is refused, the old file is restored from here.
 */
#pragma once

#include "base/map.h"
#include "model/file.h"
#include "model/name.h"

#define ANY_PROCESS (-1)

/* Start from {0}. */
struct recent_unlinks {
    struct map by_key;
    struct recent_unlink *oldest;
    struct recent_unlink *newest;
    size_t bytes;
};

/* Keeps a copy of `file`. Without memory it keeps nothing, and the entry stays in the trash. */
void recent_unlinks_add(struct recent_unlinks *unlinks, struct entry_key key, pid_t process,
                        const struct file *file);
/*
 * The file, if it was removed within the last minute, and last by `process`, which may be
 * ANY_PROCESS. Valid until the next recent_unlinks_add.
 */
const struct file *recent_unlinks_find(const struct recent_unlinks *unlinks, struct entry_key key,
                                       pid_t process);

void recent_unlinks_release(struct recent_unlinks *unlinks);
