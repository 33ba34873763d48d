/* The committer's rests, on a clock that the test keeps. */
#include "base/moment.h"
#include "store/pace.h"
#include "support/test.h"

/* Commits as soon as the pace allows, and returns the rest that follows. */
static int64_t rest_after_next(struct pace *pace, int64_t delay, int64_t cost)
{
    const int64_t began = pace_next(pace, false) + delay;
    pace_note_commit(pace, began, began + cost, cost);
    assert_int_equal(pace_next(pace, true), began + cost + 4 * cost + 50 * MILLISECOND);
    return pace_next(pace, false) - began - cost;
}

static void a_stream_rests_ever_longer_until_it_breaks_off(void **state)
{
    (void)state;
    static const int64_t rests[] = {450, 850, 1650, 3250, 3250};
    struct pace pace = {0};
    for (size_t i = 0; i < COUNT_OF(rests); i++)
        assert_int_equal(rest_after_next(&pace, 0, 100 * MILLISECOND), rests[i] * MILLISECOND);
    assert_int_equal(rest_after_next(&pace, SECOND, 100 * MILLISECOND), rests[0] * MILLISECOND);
}

static void a_stream_adds_five_seconds_at_most(void **state)
{
    (void)state;
    struct pace pace = {0};
    const int64_t first = rest_after_next(&pace, 0, 2 * SECOND);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(rest_after_next(&pace, 0, 2 * SECOND), first + 5 * SECOND);
}

static void a_failure_ends_the_stream(void **state)
{
    (void)state;
    struct pace pace = {0};
    const int64_t first = rest_after_next(&pace, 0, MILLISECOND);
    assert_true(rest_after_next(&pace, 0, MILLISECOND) > first);
    pace_note_failure(&pace, SECOND);
    assert_int_equal(pace_next(&pace, true), SECOND);
    assert_int_equal(rest_after_next(&pace, 0, MILLISECOND), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_rests_ever_longer_until_it_breaks_off),
        cmocka_unit_test(a_stream_adds_five_seconds_at_most),
        cmocka_unit_test(a_failure_ends_the_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
