/*
 * Marks work that may take long, for a thread that has others waiting behind it.
 *
 *     slow_begin();
 *     ... work on what no other thread changes ...
 *     slow_end();
 *
 * The marks do nothing unless the thread has a hook. A mount's request threads have one that gives
 * up the fs lock, so whatever that lock guards may have changed by slow_end. A slow lock
 * (lock.h), such as the queue's, makes these marks itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Going through a longer text is slow work. */
#define SLOW_TEXT_SIZE ((size_t)128 << 10)

struct slow_hook {
    void (*begin)(void *context);
    void (*end)(void *context);
    void *context;
};

/* For this thread. Null takes it away. */
void slow_set_hook(const struct slow_hook *hook);
/* Pairs may nest, and only the outermost calls the hook. */
void slow_begin(void);
void slow_end(void);

/* To the end of the block: CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(condition); */
static inline bool slow_begin_if(bool is_slow)
{
    if (is_slow)
        slow_begin();
    return is_slow;
}

static inline void slow_end_if(const bool *is_slow)
{
    if (*is_slow)
        slow_end();
}
