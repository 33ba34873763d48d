/*
 * Huge pages for the heap while a large store is read into it. With small pages, the faults cost
 * twice what the parsing does. All of this is advice, which the allocator and the kernel may
 * ignore.
 *
 *     heap_growth_begin, heap_growth_follow before each piece is read, heap_growth_end
 */
#pragma once

#include <stdint.h>

struct heap_growth {
    char *begin; /* null if the growth is too small to be worth it */
    char *advised;
};

struct heap_growth heap_growth_begin(uint64_t size);
void heap_growth_follow(struct heap_growth *growth);
void heap_growth_end(struct heap_growth *growth);
