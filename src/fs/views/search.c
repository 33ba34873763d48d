/* .search/QUERY/: a link to each matching entry. */
#include "fs/views/links.h"

#include <strings.h>

enum {
    RESULTS_KEPT = 8
};

struct result {
    struct name query; /* empty while this result is unused */
    struct links links;
    uint64_t last_use;
};

struct cache {
    struct view_basis basis;
    struct result results[RESULTS_KEPT];
    uint64_t uses;
};

static void result_release(struct result *result)
{
    links_release(&result->links);
    *result = (struct result){0};
}

static void cache_clear(void *memory)
{
    struct cache *const cache = memory;
    for (size_t i = 0; i < RESULTS_KEPT; i++)
        result_release(&cache->results[i]);
    image_drop(&cache->basis.image);
}

/* Null if the query has not been run. The result may be out of date. */
static const struct links *cache_find(struct cache *cache, const char *query)
{
    for (size_t i = 0; cache && i < RESULTS_KEPT; i++) {
        if (strcmp(cache->results[i].query.string, query) == 0) {
            cache->results[i].last_use = ++cache->uses;
            return &cache->results[i].links;
        }
    }
    return NULL;
}

/* A name cannot hold a slash, so %2F stands for one. */
static int query_of_name(struct query *query, const char *name)
{
    struct name plain = name_copy(name);
    size_t size = 0;
    for (const char *at = name; *at && size < NAME_MAX; size++) {
        const bool is_slash = strncasecmp(at, "%2F", 3) == 0;
        plain.string[size] = is_slash ? '/' : *at;
        at += is_slash ? 3 : 1;
    }
    const int result = query_parse(query, (struct text){plain.string, size}, &(struct error){0});
    return result == ERROR_USAGE ? -EINVAL : result;
}

static int cache_fill(struct cache *cache, const char *name)
{
    CLEANUP(query_release) struct query query = {0};
    CLEANUP(hits_release) struct hits hits = {0};
    const int parsed = query_of_name(&query, name);
    if (parsed < 0)
        return parsed;
    if (search_run(&query, cache->basis.image, &hits) < 0)
        return -ENOMEM;
    hits_sort_newest_first(&hits);
    struct result *oldest = &cache->results[0];
    for (size_t i = 1; i < RESULTS_KEPT; i++)
        if (cache->results[i].last_use < oldest->last_use)
            oldest = &cache->results[i];
    result_release(oldest);
    if (links_name(&oldest->links, &hits, LINKS_BY_DATE) < 0)
        return -ENOMEM;
    oldest->query = name_copy(name);
    return 0;
}

static int current_links(struct view_context *context, const char *query,
                         const struct links **links)
{
    struct cache *const cache = view_links_cache(context, sizeof *cache, cache_clear);
    if (!cache)
        return -ENOMEM;

    const int result = cache_find(cache, query) ? 0 : cache_fill(cache, query);
    *links = cache_find(cache, query);
    return result;
}

static int find_link(struct view_context *context, const struct view_path *path,
                     const struct link **link)
{
    const struct links *links = cache_find(context->cache, path->part[0]);
    *link = links ? view_links_recall(context->store, links, path->part[1]) : NULL;
    if (*link)
        return 0;
    const int result = current_links(context, path->part[0], &links);
    if (result < 0)
        return result;
    *link = links_find(links, path->part[1]);
    return *link ? 0 : -ENOENT;
}

static int search_stat(struct view_context *context, const struct view_path *path,
                       struct view_stat *stat)
{
    (void)stat;
    CLEANUP(query_release) struct query query = {0};
    return cache_find(context->cache, path->part[0]) ? 0 : query_of_name(&query, path->part[0]);
}

static int search_list(struct view_context *context, const struct view_path *path,
                       struct listing *listing)
{
    if (path->depth == 0)
        return 0;
    const struct links *links = NULL;
    const int result = current_links(context, path->part[0], &links);
    if (result == 0)
        view_links_list(links, listing);
    return result;
}

const struct view VIEW_SEARCH = {
    .name = ".search",
    .summary = "`QUERY/` has a link to each entry that matches; see below",
    .link_depth = 2,
    .stat = search_stat,
    .list = search_list,
    .follow = find_link,
    .release = cache_clear,
};
