/*
 * With ENTRYFS_TEST_WAKING set, the tests' build of the program runs out of memory whenever a
 * request wakes a stub: at the first allocation the first time, at the second the next time, and so
 * on until one succeeds.
 */
#define FUSE_USE_VERSION 35
#include "fs/entry/file.h"

#include <stdlib.h>

__typeof__(entry_wake) __wrap_entry_wake, __real_entry_wake;
__typeof__(malloc) __wrap_malloc, __real_malloc;
__typeof__(calloc) __wrap_calloc, __real_calloc;

static _Thread_local unsigned countdown; /* to the allocation that fails; 0 for none */

static bool allocation_fails(void)
{
    return countdown > 0 && --countdown == 0;
}

void *__wrap_malloc(size_t size)
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

struct node *__wrap_entry_wake(struct fs *fs, struct stub *stub)
{
    static unsigned attempts;
    if (!stub_node(stub) && getenv("ENTRYFS_TEST_WAKING"))
        countdown = ++attempts;
    struct node *const node = __real_entry_wake(fs, stub);
    countdown = 0;
    return node;
}
