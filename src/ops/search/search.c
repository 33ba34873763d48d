/* Lists of hits, and running a query over all entries on several threads. */
#include "ops/search/search.h"

#include "base/parallel.h"
#include "ops/search/indexer.h"

#include <stdlib.h>

/* The least number of bytes that is worth a thread. */
#define TASK_BYTES_MIN ((size_t)4 << 20)

struct hit hit_of(const struct collection *collection, size_t index)
{
    struct hit hit = {collection, collection->items[index].entry, index, false, 0};
    hit.has_time = entry_time(hit.entry, collection->identity.type, &hit.time);
    return hit;
}

bool hits_add(struct hits *hits, struct hit hit)
{
    return ARRAY_APPEND(hits->items, hits->count, hits->capacity, hit);
}

void hits_release(struct hits *hits)
{
    free(hits->items);
    *hits = (struct hits){0};
}

static int hit_compare(const void *left, const void *right)
{
    const struct hit *const a = left, *const b = right;
    if (a->has_time != b->has_time)
        return a->has_time ? -1 : 1;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    if (a->collection != b->collection)
        return a->collection > b->collection ? -1 : 1;
    return (a->index < b->index) - (a->index > b->index);
}

void hits_sort_newest_first(struct hits *hits)
{
    if (hits->count > 0)
        qsort(hits->items, hits->count, sizeof *hits->items, hit_compare);
}

/*
 * One thread's part of a search: the entries from `begin` up to `end`, numbered through all the
 * collections as if they were one.
 */
struct search_task {
    const struct query *query;
    const struct image *image;
    size_t begin;
    size_t end;
    struct hits hits;
    bool failed;
};

static void *task_run(void *context)
{
    struct search_task *const task = context;
    const struct collection *collection = task->image->collections;
    size_t index = task->begin;
    for (size_t left = task->end - task->begin; left > 0 && !task->failed; left--, index++) {
        for (; index >= collection->count; collection++)
            index -= collection->count;
        const int result = search_matches(task->query, collection, collection->items[index].entry);
        task->failed =
            result < 0 || (result > 0 && !hits_add(&task->hits, hit_of(collection, index)));
    }
    return NULL;
}

/* One task for each TASK_BYTES_MIN bytes of entries, but at least one, and at most one a core. */
static size_t task_count(const struct image *image)
{
    const size_t most = parallel_cores();
    size_t bytes = 0;
    for (size_t i = 0; i < image->count; i++)
        for (size_t index = 0; index < image->collections[i].count && bytes < most * TASK_BYTES_MIN;
             index++)
            bytes += entry_size(image->collections[i].items[index].entry);
    const size_t wanted = bytes < TASK_BYTES_MIN ? 1 : bytes / TASK_BYTES_MIN;
    return wanted < most ? wanted : most;
}

int search_run(const struct query *query, const struct image *image, struct hits *hits)
{
    struct search_task tasks[PARALLEL_MAX];
    const size_t count = task_count(image), entries = image_count_entries(image);
    for (size_t i = 0; i < count; i++)
        tasks[i] = (struct search_task){query, image, entries * i / count,
                                        .end = entries * (i + 1) / count};
    parallel_run(task_run, tasks, count, sizeof *tasks);
    bool failed = false;
    for (struct search_task *task = tasks; task < tasks + count; task++) {
        failed |= task->failed;
        for (size_t i = 0; i < task->hits.count && !failed; i++)
            failed = !hits_add(hits, task->hits.items[i]);
        hits_release(&task->hits);
    }
    indexer_note(image);
    return failed ? -ENOMEM : 0;
}
