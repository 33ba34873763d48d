/* Tuning glibc's malloc with mallopt, and the pages under it with madvise. */
#include "base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GROWTH_MIN = 8 << 20,
    /*
     * The start of each step is in use, as small pages, before it can be advised. So only large
     * steps pay.
     */
    STEP_MAX = 64 << 20,
    STEP_USUAL = 128 << 10,
    MAPPING_MIN = 1 << 20,
    SLACK_MAX = 2 << 20,
    ALWAYS_MAPPED = 32 << 20,
};

/* The start of the page in which the heap ends. */
static char *heap_end(void)
{
    char *const end = sbrk(0);
    return end - (uintptr_t)end % (uintptr_t)getpagesize();
}

/* Once mallopt has been called, malloc stops raising these two low thresholds by itself. */
void heap_keep_slack(void)
{
    mallopt(M_MMAP_THRESHOLD, MAPPING_MIN);
    mallopt(M_TRIM_THRESHOLD, SLACK_MAX);
}

struct heap_growth heap_growth_begin(uint64_t size)
{
    if (size < GROWTH_MIN)
        return (struct heap_growth){0};
    mallopt(M_TOP_PAD, size < STEP_MAX ? (int)size : STEP_MAX);
    heap_keep_slack();
    char *const end = heap_end();
    return (struct heap_growth){.begin = end, .end = end, .unread = size};
}

static void *step_prefault(void *context)
{
#ifdef MADV_POPULATE_WRITE
    const struct heap_growth *const growth = context;
    (void)madvise(growth->step, growth->step_size, MADV_POPULATE_WRITE);
#endif
    return context;
}

static void prefaulter_await(struct heap_growth *growth)
{
    if (growth->has_prefaulter)
        pthread_join(growth->prefaulter, NULL);
    growth->has_prefaulter = false;
}

void heap_growth_follow(struct heap_growth *growth, size_t read)
{
    growth->unread -= read < growth->unread ? read : growth->unread;
    char *const end = growth->begin ? heap_end() : NULL;
    if (!end || end <= growth->end)
        return;
    prefaulter_await(growth);
    const size_t size = (size_t)(end - growth->end);
    growth->step = growth->end;
    growth->step_size = size < growth->unread ? size : (size_t)growth->unread;
    growth->end = end;
    (void)madvise(growth->step, size, MADV_HUGEPAGE);
    growth->has_prefaulter = pthread_create(&growth->prefaulter, NULL, step_prefault, growth) == 0;
}

void heap_growth_end(struct heap_growth *growth)
{
    if (!growth->begin)
        return;
    prefaulter_await(growth);
    mallopt(M_TOP_PAD, STEP_USUAL);
    /*
     * Otherwise the kernel would in time refill, as huge pages, the memory that malloc_trim
     * returns.
     */
    (void)madvise(growth->begin, (size_t)(growth->end - growth->begin), MADV_NOHUGEPAGE);
}

void heap_expect_filling(void *data, size_t size)
{
    const size_t before = (uintptr_t)data % (uintptr_t)getpagesize();
    if (size >= ALWAYS_MAPPED)
        (void)madvise((char *)data - before, before + size, MADV_HUGEPAGE);
}
