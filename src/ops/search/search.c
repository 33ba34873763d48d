#include "ops/search/search.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    THREADS_MAX = 8,
    SHARE_MIN = 4 << 20, /* bytes that are worth a thread */
};

struct hit hit_of(const struct collection *collection, size_t index)
{
    struct hit hit = {collection, collection->items[index].entry, index, false, 0};
    hit.has_time = entry_type_time(collection->identity.type, entry_text(hit.entry), &hit.time);
    return hit;
}

bool hits_add(struct hits *hits, struct hit hit)
{
    if (!ARRAY_RESERVE(hits->items, hits->capacity, hits->count + 1))
        return false;
    hits->items[hits->count++] = hit;
    return true;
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

/* A stretch of the entries, which are counted across the collections. */
struct share {
    const struct query *query;
    const struct image *image;
    size_t begin;
    size_t end;
    struct hits hits;
    pthread_t thread;
    bool has_thread;
    bool failed;
};

static void *share_run(void *context)
{
    struct share *const share = context;
    const struct collection *collection = share->image->collections;
    size_t index = share->begin;
    for (size_t left = share->end - share->begin; left > 0 && !share->failed; left--, index++) {
        for (; index >= collection->count; collection++)
            index -= collection->count;
        const int result = search_matches(share->query, collection, collection->items[index].entry);
        share->failed =
            result < 0 || (result > 0 && !hits_add(&share->hits, hit_of(collection, index)));
    }
    return NULL;
}

static size_t share_count(const struct image *image)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return 1;
    const size_t most =
        CPU_COUNT(&allowed) < THREADS_MAX ? (size_t)CPU_COUNT(&allowed) : THREADS_MAX;
    size_t bytes = 0;
    for (size_t i = 0; i < image->count; i++)
        for (size_t index = 0; index < image->collections[i].count && bytes < most * SHARE_MIN;
             index++)
            bytes += entry_size(image->collections[i].items[index].entry);
    const size_t wanted = bytes < SHARE_MIN ? 1 : bytes / SHARE_MIN;
    return wanted < most ? wanted : most;
}

int search_run(const struct query *query, const struct image *image, struct hits *hits)
{
    struct share shares[THREADS_MAX];
    const size_t count = share_count(image), entries = image_count_entries(image);
    for (size_t i = 0; i < count; i++) {
        struct share *const share = &shares[i];
        *share =
            (struct share){query, image, entries * i / count, .end = entries * (i + 1) / count};
        share->has_thread = i > 0 && pthread_create(&share->thread, NULL, share_run, share) == 0;
    }
    bool failed = false;
    for (struct share *share = shares; share < shares + count; share++) {
        if (share->has_thread)
            pthread_join(share->thread, NULL);
        else
            share_run(share);
        failed |= share->failed;
        for (size_t i = 0; i < share->hits.count && !failed; i++)
            failed = !hits_add(hits, share->hits.items[i]);
        hits_release(&share->hits);
    }
    return failed ? -ENOMEM : 0;
}
