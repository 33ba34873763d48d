#include "fs/views/links.h"

#include "store/lookup.h"

#include <stdlib.h>

void *view_links_cache(struct view_context *context, size_t size, void (*clear)(void *cache))
{
    if (!context->cache)
        context->cache = calloc(1, size);
    struct view_basis *const basis = context->cache;
    /* This is read first, so a change in between makes the image look older, never newer. */
    const uint64_t generation = store_generation(context->store);
    if (basis && (!basis->image || basis->generation != generation)) {
        clear(basis);

        *basis = (struct view_basis){store_image_unpinned(context->store), generation};
    }
    return basis && basis->image ? basis : NULL;
}

bool view_hit_is_current(struct store *store, const struct hit *hit)
{
    CLEANUP(file_release) struct file file = {0};
    const struct entry_key key = {hit->collection->directory.string, entry_name(hit->entry)};
    return store_find(store, key, &file) && file.entry == hit->entry;
}

const struct link *view_links_recall(struct store *store, const struct links *links,
                                     const char *name)
{
    const struct link *const link = links_find(links, name);
    return link && view_hit_is_current(store, &link->hit) ? link : NULL;
}

void view_links_list(const struct links *links, struct listing *listing)
{
    for (size_t i = 0; i < links->count; i++)
        listing_add(listing, links->items[i].name, S_IFLNK);
}
