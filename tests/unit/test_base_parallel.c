#include "base/parallel.h"
#include "support/test.h"

#include <sched.h>

static void *count_call(void *task)
{
    ++*(unsigned *)task;
    return NULL;
}

static void each_task_runs_once(void **state)
{
    (void)state;
    for (size_t count = 0; count <= PARALLEL_MAX; count++) {
        unsigned calls[PARALLEL_MAX] = {0};
        parallel_run(count_call, calls, count, sizeof *calls);
        for (size_t i = 0; i < PARALLEL_MAX; i++)
            assert_int_equal(calls[i], i < count);
    }
}

static void only_the_allowed_cores_count(void **state)
{
    (void)state;
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(parallel_cores() > 1, CPU_COUNT(&before) > 1);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(parallel_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(only_the_allowed_cores_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
