/*
 * Lets long work share state.db with saves. The work runs inside a transaction, and breaks that off
 * whenever it computes, and after each short turn. Anything may have changed after a break.
 *
 * Errors stay sticky across breaks. With a null lease there are none: the work is one transaction.
 */
#pragma once

#include <stdbool.h>

struct lease {
    void (*release)(void *context); /* commits, and lets others in */
    void (*acquire)(void *context); /* begins the next transaction */
    void (*yield)(void *context);   /* does both, if the turn is over; may be null */
    void *context;
};

static inline void lease_release(const struct lease *lease)
{
    if (lease)
        lease->release(lease->context);
}

static inline void lease_acquire(const struct lease *lease)
{
    if (lease)
        lease->acquire(lease->context);
}

static inline void lease_yield(const struct lease *lease)
{
    if (lease && lease->yield)
        lease->yield(lease->context);
}
