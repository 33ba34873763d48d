/*
 * Where the links that were last followed led.
 *
 * An edit can rename or remove the very link that it came through, while the editor still has the
 * old name. Its next save must reach the entry, and not end as a side file of that name.
 */
#pragma once

#include "base/map.h"
#include "model/name.h"

#include <sys/types.h>

/* Where a link leads. */
struct view_target {
    struct name directory;
    struct name name;
};

/* Start from {0}. */
struct link_cache {
    struct map recent;
    struct map older; /* forgotten when `recent` is full */
};

/* `directory` is the inode of the link's directory. False without memory. */
bool link_cache_add(struct link_cache *followed, ino_t directory, const char *name,
                    const struct view_target *target);
bool link_cache_find(const struct link_cache *followed, ino_t directory, const char *name,
                     struct view_target *target);
void link_cache_release(struct link_cache *followed);
