/* .by/date/MONTH/, .by/tag/TAG/ and so on: a link to each entry that belongs there. */
#include "fs/views/links.h"
#include "ops/search/groups.h"

#include <stdlib.h>

static const struct axis {
    const char *name;
    enum facet facet;
    enum link_order order;
} AXES[] = {
    {"date", FACET_MONTH, LINKS_BY_DATE},
    {"project", FACET_PROJECT, LINKS_BY_DATE},
    {"session", FACET_SESSION, LINKS_BY_SEQUENCE},
    {"tag", FACET_TAG, LINKS_BY_DATE},
};

/* All groups of an axis are built at once, so that walking its directories reads the store once. */
struct index {
    struct groups groups;
    struct links *links; /* for each group, named when first needed; null until built */
};

struct cache {
    struct view_basis basis;
    struct index indexes[COUNT_OF(AXES)];
};

static void index_release(struct index *index)
{
    for (size_t i = 0; index->links && i < index->groups.count; i++)
        links_release(&index->links[i]);
    free(TAKE(index->links));
    groups_release(&index->groups);
}

static void cache_clear(void *memory)
{
    struct cache *const cache = memory;
    for (size_t i = 0; i < COUNT_OF(AXES); i++)
        index_release(&cache->indexes[i]);
    image_drop(&cache->basis.image);
}

static const struct axis *axis_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(AXES); i++)
        if (strcmp(AXES[i].name, name) == 0)
            return &AXES[i];
    return NULL;
}

static bool axis_applies(const struct view_context *context, const struct axis *axis)
{
    return axis && (axis->facet != FACET_PROJECT ||
                    store_info(context->store)->format->types[0].fields.project);
}

/* Null without memory. */
static const struct index *current_index(struct view_context *context, const struct axis *axis)
{
    struct cache *const cache = view_links_cache(context, sizeof *cache, cache_clear);
    if (!cache)
        return NULL;

    struct index *const index = &cache->indexes[axis - AXES];
    if (!index->links && groups_build(&index->groups, cache->basis.image, axis->facet) == 0)
        index->links = calloc(index->groups.count + 1, sizeof *index->links);
    if (index->links)
        return index;
    index_release(index);
    return NULL;
}

/* The group that the path leads through, as it was when last built, or null. */
static const struct group *group_recall(const struct view_context *context,
                                        const struct view_path *path, const struct links **links)
{
    const struct cache *const cache = context->cache;
    const struct axis *const axis = axis_find(path->part[0]);
    const struct index *const index = cache && axis ? &cache->indexes[axis - AXES] : NULL;
    const struct group *const group = index ? groups_find(&index->groups, path->part[1]) : NULL;
    if (group)
        *links = &index->links[group->index];
    return group;
}

static int current_group(struct view_context *context, const struct view_path *path,
                         bool wants_links, const struct links **links)
{
    const struct axis *const axis = axis_find(path->part[0]);
    if (!axis)
        return -ENOENT;
    const struct index *const index = current_index(context, axis);
    if (!index)
        return -ENOMEM;
    const struct group *const group = groups_find(&index->groups, path->part[1]);
    if (!group)
        return -ENOENT;
    struct links *const named = &index->links[group->index];
    *links = named;
    return wants_links && !named->items ? links_name(named, &group->hits, axis->order) : 0;
}

static int find_link(struct view_context *context, const struct view_path *path,
                     const struct link **link)
{
    const struct links *links = NULL;
    *link = group_recall(context, path, &links)
                ? view_links_recall(context->store, links, path->part[2])
                : NULL;
    if (*link)
        return 0;
    const int result = current_group(context, path, true, &links);
    if (result < 0)
        return result;
    *link = links_find(links, path->part[2]);
    return *link ? 0 : -ENOENT;
}

static int by_stat(struct view_context *context, const struct view_path *path,
                   struct view_stat *stat)
{
    (void)stat;
    if (path->depth == 1)
        return axis_applies(context, axis_find(path->part[0])) ? 0 : -ENOENT;
    const struct links *links = NULL;
    const struct group *const group = group_recall(context, path, &links);
    /* The group still exists if one of its entries is unchanged. Try both ends of the list. */
    if (group && (view_hit_is_current(context->store, &group->hits.items[0]) ||
                  view_hit_is_current(context->store, &group->hits.items[group->hits.count - 1])))
        return 0;
    return current_group(context, path, false, &links);
}

static int by_list(struct view_context *context, const struct view_path *path,
                   struct listing *listing)
{
    if (path->depth == 0) {
        for (size_t i = 0; i < COUNT_OF(AXES); i++)
            if (axis_applies(context, &AXES[i]))
                listing_add(listing, AXES[i].name, S_IFDIR);
        return 0;
    }
    if (path->depth == 1) {
        const struct axis *const axis = axis_find(path->part[0]);
        if (!axis)
            return -ENOENT;
        const struct index *const index = current_index(context, axis);
        for (size_t i = 0; index && i < index->groups.count; i++)
            listing_add(listing, index->groups.items[i]->name, S_IFDIR);
        return index ? 0 : -ENOMEM;
    }
    const struct links *links = NULL;
    const int result = current_group(context, path, true, &links);
    if (result == 0)
        view_links_list(links, listing);
    return result;
}

const struct view VIEW_BY = {
    .name = ".by",
    .summary = "links to the entries by month, tag, session and project",
    .link_depth = 3,
    .stat = by_stat,
    .list = by_list,
    .follow = find_link,
    .release = cache_clear,
};
