/*
 * Speeding up the loading of a large store, where faulting in small pages one by one costs more
 * than parsing does. While it loads, malloc grows the heap in large steps of huge pages, and
 * another thread faults those in ahead of use. All of this is advice, which the allocator and the
 * kernel may ignore.
 *
 * Call heap_growth_begin with the file's size, heap_growth_follow after each read, and then
 * heap_growth_end.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_growth {
    char *begin;     /* null if the growth is too small to be worth it */
    char *end;       /* the end of the part that has been advised */
    uint64_t unread; /* bytes that are still to be read */
    char *step;
    size_t step_size;
    pthread_t prefaulter;
    bool has_prefaulter;
};

struct heap_growth heap_growth_begin(uint64_t size);
void heap_growth_follow(struct heap_growth *growth, size_t read);
void heap_growth_end(struct heap_growth *growth);

/* Makes malloc keep a few megabytes that are freed, and not fault them in again and again. */
void heap_keep_slack(void);
/*
 * For an allocation that is about to be filled. malloc maps a very large one afresh each time, and
 * faulting that in as small pages costs several times as much as copying into it.
 */
void heap_expect_filling(void *data, size_t size);
