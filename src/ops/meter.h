/*
 * The progress of a long operation, which one thread updates and another shows. A null meter is
 * accepted everywhere.
 */
#pragma once

#include <stdint.h>

struct meter {
    _Atomic uint64_t done;
    _Atomic uint64_t total; /* 0 if it is not known */
    /* A string literal, such as "Reading". As the first field, clang would refuse {0} for it. */
    const char *_Atomic stage;
};

static inline void meter_begin(struct meter *meter, const char *stage, uint64_t total)
{
    if (!meter)
        return;
    meter->done = 0;
    meter->total = total;
    meter->stage = stage;
}

static inline void meter_advance(struct meter *meter, uint64_t amount)
{
    if (meter)
        meter->done += amount;
}
