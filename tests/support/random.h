/* Repeatable random numbers, and how long the random tests run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

/* A generator seeded from ENTRYFS_TEST_SEED, or with 1. Prints the seed. */
struct random random_start(void);
uint64_t random_next(struct random *random);
/* From 0 to `limit` - 1. */
size_t random_below(struct random *random, size_t limit);
bool random_one_in(struct random *random, size_t odds);
#define RANDOM_PICK(random, array) ((array)[random_below(random, sizeof(array) / sizeof *(array))])

/* `quick`, or `thorough` when ENTRYFS_TEST_LONG is set to anything but 0. */
size_t random_trials(size_t quick, size_t thorough);
