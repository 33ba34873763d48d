/* Repeated measurements of one thing. Start from {0}; end with samples_release. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct samples {
    int64_t *values;
    size_t count;
    size_t capacity;
};

#define SAMPLES(name) CLEANUP(samples_release) struct samples name = {0}

void samples_release(struct samples *samples);
void samples_add(struct samples *samples, int64_t value);
/* By nearest rank. Both sort the values, of which there must be one at least. */
int64_t samples_median(struct samples *samples);
int64_t samples_p99(struct samples *samples);
