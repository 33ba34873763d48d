#include "ops/search/indexer.h"

#include "ops/search/gram_filter.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

/* References to entries. */
struct batch {
    struct entry **entries;
    size_t count;
    size_t capacity;
};

static struct {
    atomic_bool is_stopping;
    pthread_mutex_t mutex; /* guards the rest; no other lock is taken under it */
    bool is_started;
    bool has_thread; /* that is still to be joined */
    bool is_working;
    pthread_t thread;
    struct batch waiting; /* from the latest search */
} indexer = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void batch_release(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        entry_drop(&batch->entries[i]);
    free(batch->entries);
    *batch = (struct batch){0};
}

static bool items_add(const void *filter, struct text items)
{
    gram_filter_add((struct gram_filter *)filter, items);
    return indexer.is_stopping;
}

void indexer_index(const struct entry *entry)
{
    const struct entry_locator locator = entry_locator_of(entry);
    if (!locator.log_any_exact || locator.index->filter)
        return;
    CLEANUP(pointer_free) struct gram_filter *filter = gram_filter_new(entry_size(entry));
    /* A filter of other bytes than this version's would hide matches for as long as it lasts. */
    if (filter && locator.log_any_exact(locator.source, items_add, filter) == 0)
        locator.index->filter = TAKE(filter);
}

/* False, and then the thread must end, if nothing is waiting. */
static bool batch_take(struct batch *batch)
{
    pthread_mutex_lock(&indexer.mutex);
    *batch = indexer.waiting;
    indexer.waiting = (struct batch){0};
    indexer.is_working = batch->count > 0;
    pthread_mutex_unlock(&indexer.mutex);
    return batch->count > 0;
}

static void *indexer_run(void *unused)
{
    (void)pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    for (struct batch batch; batch_take(&batch); batch_release(&batch))
        for (size_t i = 0; i < batch.count && !indexer.is_stopping; i++)
            indexer_index(batch.entries[i]);
    return unused;
}

/* Without memory it leaves some out, which a later search brings up again. */
static struct batch batch_of(const struct image *image)
{
    struct batch batch = {0};
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            struct entry *const entry = image->collections[c].items[i].entry;
            if (entry_is_loaded(entry))
                continue;
            const struct entry_locator locator = entry_locator_of(entry);
            if (locator.log_any_exact && locator.index->is_wanted && !locator.index->filter)
                (void)ARRAY_APPEND(batch.entries, batch.count, batch.capacity, entry_ref(entry));
        }
    }
    return batch;
}

static void thread_renew(void)
{
    if (indexer.has_thread)
        pthread_detach(indexer.thread);
    indexer.has_thread = pthread_create(&indexer.thread, NULL, indexer_run, NULL) == 0;
    indexer.is_working = indexer.has_thread;
}

void indexer_note(const struct image *image)
{
    CLEANUP(batch_release) struct batch batch = batch_of(image);
    if (batch.count == 0)
        return;
    pthread_mutex_lock(&indexer.mutex);
    if (indexer.is_started) {
        const struct batch outdated = indexer.waiting;
        indexer.waiting = batch;
        batch = outdated;
        if (!indexer.is_working)
            thread_renew();
    }
    pthread_mutex_unlock(&indexer.mutex);
}

void indexer_start(void)
{
    pthread_mutex_lock(&indexer.mutex);
    indexer.is_started = true;
    pthread_mutex_unlock(&indexer.mutex);
}

void indexer_stop(void)
{
    pthread_mutex_lock(&indexer.mutex);
    indexer.is_started = false;
    pthread_mutex_unlock(&indexer.mutex);
    indexer.is_stopping = true;
    if (indexer.has_thread)
        pthread_join(indexer.thread, NULL);
    indexer.has_thread = false;
    indexer.is_stopping = false;
    batch_release(&indexer.waiting);
}
