#include "base/lock/slow.h"

#include <assert.h>

static _Thread_local const struct slow_hook *slow_hook;
static _Thread_local unsigned slow_depth;

void slow_set_hook(const struct slow_hook *hook)
{
    assert(slow_depth == 0);
    slow_hook = hook;
}

void slow_begin(void)
{
    if (slow_depth++ == 0 && slow_hook)
        slow_hook->begin(slow_hook->context);
}

void slow_end(void)
{
    assert(slow_depth > 0);
    if (--slow_depth == 0 && slow_hook)
        slow_hook->end(slow_hook->context);
}
