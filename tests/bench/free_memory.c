#include "bench/free_memory.h"

#include "bench/report.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STRIDE_PAGES = 64 /* one in so many is kept */
};

struct free_memory free_memory_prepare(size_t size)
{
    const size_t page = (size_t)getpagesize(), stride = STRIDE_PAGES * page;
    size += stride - size % stride;
    char *const pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    for (size_t at = 0; at < size; at += stride)
        REQUIRE(madvise(pages + at + page, stride - page, MADV_DONTNEED) == 0);
    return (struct free_memory){pages, size};
}

void free_memory_release(struct free_memory *memory)
{
    REQUIRE(munmap(memory->pages, memory->size) == 0);
}
