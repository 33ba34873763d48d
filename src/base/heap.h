/*
 * Preparing the heap while a large store is read into it, since faulting in small pages one by one
 * costs more than the parsing does. The heap grows in long steps of huge pages, which another
 * thread touches first. All of this is advice, which the allocator and the kernel may ignore.
 *
 *     heap_growth_begin, heap_growth_follow after each piece is read, heap_growth_end
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct heap_growth {
    char *begin;     /* null if the growth is too small to be worth it */
    char *end;       /* of what has been advised */
    uint64_t unread; /* bytes that are still to be read */
    char *step;
    size_t step_size;
    pthread_t prefaulter;
    bool has_prefaulter;
};

struct heap_growth heap_growth_begin(uint64_t size);
void heap_growth_follow(struct heap_growth *growth, size_t read);
void heap_growth_end(struct heap_growth *growth);
