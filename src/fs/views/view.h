/*
 * A view: a directory at the root of the mount, such as .backups, whose read-only tree is computed
 * on demand. The kernel caches none of its names. Adding one takes a file, and a row in table.c.
 *
 * Hooks may take long: they run without the fs lock, and one at a time for each view. They return 0
 * or a negative errno.
 */
#pragma once

#include "fs/views/link_cache.h"
#include "store/store.h"

#include <pthread.h>
#include <sys/stat.h>

enum {
    VIEW_DEPTH_MAX = 4
};

/* The names below the view's own. */
struct view_path {
    size_t depth;
    const char *part[VIEW_DEPTH_MAX];
};

struct fs;

struct view_context {
    const struct fs *fs; /* only for what was settled when mounting */
    struct store *store;
    unsigned variant; /* a copy of the view's */
    void *cache;      /* the view's own, from malloc; null at first */

    /* Only for node.c. */
    pthread_mutex_t mutex;      /* held around each hook, and never together with the fs lock */
    struct link_cache followed; /* under the fs lock, as is the next */
    int64_t used;               /* when a hook last ended; 0 if the view has no cache */
};

struct view_stat {
    mode_t type; /* S_IFDIR, S_IFREG or S_IFLNK */
    size_t size; /* of a regular file, exactly */
    int64_t time;
};

struct link;
struct listing;
/* Running out of memory is noted in the listing, and reported by the caller. */
void listing_add(struct listing *listing, const char *name, mode_t type);

struct view {
    const char *name;
    const char *summary; /* for .help/README.md: what is in it, as Markdown */
    unsigned variant;    /* for views that share their hooks: tells them apart */
    size_t link_depth;   /* for a view with `follow`: every path of this depth is a link's */
    /*
     * Never asked about depth 0 or a link. The path's parent was a directory when it was looked up.
     * `stat` starts as that of a directory with the store's time.
     */
    int (*stat)(struct view_context *context, const struct view_path *path, struct view_stat *stat);
    int (*list)(struct view_context *context, const struct view_path *path,
                struct listing *listing);

    /* The rest is optional. */

    int (*read)(struct view_context *context, const struct view_path *path, struct buffer *out);
    /*
     * The link at a path, valid until the view's next call. A view with links also takes side
     * files, so that an editor can rename its temporary file onto a link, which saves the entry.
     */
    int (*follow)(struct view_context *context, const struct view_path *path,
                  const struct link **link);
    /* Lets mv move a file into a collection, and is called afterwards. rm is always refused. */
    int (*moved_out)(struct view_context *context, const struct view_path *path);
    /* Releases what a cache has, before it is freed: after a while unused, and at the end. */
    void (*release)(void *cache);
};

extern const struct view *const VIEWS[];
extern const size_t VIEW_COUNT;

/* Adds each of the store's collections as a directory. */
int view_list_collections(struct store *store, struct listing *listing);
