/* Building groups: each entry is added to the group of each value that it has. */
#include "ops/search/groups.h"

#include <stdlib.h>

/* The context of add_to_group. `hit` is the entry whose values are being visited. */
struct grouping {
    struct groups *groups;
    struct hit hit;
    bool failed;
};

static struct group *group_add(struct groups *groups, const char *name, struct text value)
{
    struct group *const group = calloc(1, sizeof *group);
    if (!group || !ARRAY_APPEND(groups->items, groups->count, groups->capacity, group)) {
        free(group);
        return NULL;
    }
    group->index = groups->count - 1;
    group->name = strdup(name);
    buffer_add(&group->value, value);
    const bool is_added = group->name && !group->value.failed &&
                          map_put(&groups->by_name, text_of(group->name), group);
    return is_added ? group : NULL;
}

/* An entry may have the same value twice, but joins its group only once. */
static void add_to_group(void *context, struct text value)
{
    struct grouping *const grouping = context;
    const struct name name = name_encode(value, "");
    struct group *group = map_get(&grouping->groups->by_name, text_of(name.string));
    if (!group)
        group = group_add(grouping->groups, name.string, value);
    else if (group->hits.count > 0 &&
             group->hits.items[group->hits.count - 1].entry == grouping->hit.entry)
        return;
    grouping->failed |= !group || !hits_add(&group->hits, grouping->hit);
}

int groups_build(struct groups *groups, const struct image *image, enum facet facet)
{
    struct grouping grouping = {.groups = groups};
    for (size_t i = 0; i < image->count; i++) {
        const struct collection *const collection = &image->collections[i];
        for (size_t index = 0; index < collection->count && !grouping.failed; index++) {
            grouping.hit = hit_of(collection, index);
            CLEANUP(entry_drop)
            struct entry *pinned = facet < FACET_CONTEXT ? entry_pinned_head(grouping.hit.entry)
                                                         : entry_pinned(grouping.hit.entry);
            if (!pinned)
                return -ENOMEM;
            if (facet == FACET_MONTH && !grouping.hit.has_time)
                add_to_group(&grouping, TEXT(GROUP_UNDATED));
            else if (facet_visit(facet, collection->identity.type, entry_text(pinned), add_to_group,
                                 &grouping) < 0)
                return -ENOMEM;
        }
    }
    return grouping.failed ? -ENOMEM : 0;
}

void groups_release(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct group *const group = groups->items[i];
        free(group->name);
        buffer_release(&group->value);
        hits_release(&group->hits);
        free(group);
    }
    free(groups->items);
    map_release(&groups->by_name);
    *groups = (struct groups){0};
}

const struct group *groups_find(const struct groups *groups, const char *name)
{
    return map_get(&groups->by_name, text_of(name));
}

static int group_compare(const void *a, const void *b, void *order)
{
    return (*(group_order **)order)(*(struct group *const *)a, *(struct group *const *)b);
}

void groups_sort(struct groups *groups, group_order *order)
{
    if (groups->count > 0)
        qsort_r(groups->items, groups->count, sizeof(struct group *), group_compare, &order);
    for (size_t i = 0; i < groups->count; i++)
        groups->items[i]->index = i;
}
