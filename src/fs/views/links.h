/*
 * What .search and .by share: directories of links, computed from an image of the store that they
 * cache.
 *
 * A listing always comes from the current store. A single link may come from an older image if its
 * own entry is unchanged. Otherwise, editing a thousand entries through their links would compute
 * all the links a thousand times.
 */
#pragma once

#include "fs/views/view.h"
#include "ops/render/links.h"

/* The first member of such a view's cache. End by dropping the image. */
struct view_basis {
    struct image *image;
    uint64_t generation;
};

/*
 * The view's cache, of `size` bytes, with an image of the store as it is now. If the image has to
 * be replaced, `clear` first releases what the cache has, the old image included. Null without
 * memory.
 */
void *view_links_cache(struct view_context *context, size_t size, void (*clear)(void *cache));

/* Whether the store still holds this very version of the entry. */
bool view_hit_is_current(struct store *store, const struct hit *hit);
/* The link of this name, if there is one and its entry is unchanged; else null. */
const struct link *view_links_recall(struct store *store, const struct links *links,
                                     const char *name);

void view_links_list(const struct links *links, struct listing *listing);
