#include "bench/samples.h"

#include "bench/report.h"

#include <stdlib.h>

void samples_release(struct samples *samples)
{
    free(samples->values);
    *samples = (struct samples){0};
}

void samples_add(struct samples *samples, int64_t value)
{
    REQUIRE(ARRAY_RESERVE(samples->values, samples->capacity, samples->count + 1));
    samples->values[samples->count++] = value;
}

static int value_compare(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int64_t percentile(struct samples *samples, size_t percent)
{
    REQUIRE(samples->count > 0);
    qsort(samples->values, samples->count, sizeof *samples->values, value_compare);
    return samples->values[(samples->count * percent + 99) / 100 - 1];
}

int64_t samples_median(struct samples *samples)
{
    return percentile(samples, 50);
}

int64_t samples_p99(struct samples *samples)
{
    return percentile(samples, 99);
}
