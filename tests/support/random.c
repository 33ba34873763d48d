#include "support/random.h"

#include "support/test.h"

#include <inttypes.h>
#include <stdlib.h>

struct random random_start(void)
{
    const char *const setting = getenv("ENTRYFS_TEST_SEED");
    uint64_t seed = 1;
    if (setting && setting[0]) {
        char *end = NULL;
        seed = strtoull(setting, &end, 10);
        if (*end)
            test_fail("ENTRYFS_TEST_SEED=%s is not a number", setting);
    }
    print_message("ENTRYFS_TEST_SEED=%" PRIu64 "\n", seed);
    return (struct random){seed};
}

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
    uint64_t mixed = random->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

size_t random_below(struct random *random, size_t limit)
{
    return (size_t)(random_next(random) % limit);
}

bool random_one_in(struct random *random, size_t odds)
{
    return random_below(random, odds) == 0;
}

size_t random_trials(size_t quick, size_t thorough)
{
    const char *const setting = getenv("ENTRYFS_TEST_LONG");
    return setting && setting[0] && strcmp(setting, "0") != 0 ? thorough : quick;
}
