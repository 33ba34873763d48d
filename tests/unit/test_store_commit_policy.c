/* The committer's cooldown and debounce, on a clock that the test keeps. */
#include "base/time.h"
#include "store/commit/policy.h"
#include "support/test.h"

static const struct backlog LARGE = {.is_large = true};

/* Commits `delay` after the cooldown, with a save queued meanwhile. Returns the next cooldown. */
static int64_t cooldown_after_next(struct commit_policy *policy, int64_t delay, int64_t cost)
{
    const int64_t began = policy->cooldown_end + delay, ended = began + cost;
    commit_policy_note_commit(policy, began, ended, cost);
    int64_t now = ended;
    while (commit_policy_next(policy, now, &LARGE) > now)
        now = commit_policy_next(policy, now, &LARGE);
    assert_int_equal(now, ended + 4 * cost + 50 * MILLISECOND);
    return commit_policy_next(policy, ended,
                              &(struct backlog){.sequence = policy->sequence + 1, .cost = cost}) -
           ended;
}

static void the_cooldown_grows_until_the_stream_breaks_off(void **state)
{
    (void)state;
    static const int64_t cooldowns[] = {450, 850, 1650, 3250, 3250};
    struct commit_policy policy = {0};
    for (size_t i = 0; i < COUNT_OF(cooldowns); i++)
        assert_int_equal(cooldown_after_next(&policy, 0, 100 * MILLISECOND),
                         cooldowns[i] * MILLISECOND);
    assert_int_equal(cooldown_after_next(&policy, 3 * SECOND, 100 * MILLISECOND),
                     cooldowns[0] * MILLISECOND);
}

static void a_stream_adds_five_seconds_at_most(void **state)
{
    (void)state;
    struct commit_policy policy = {0};
    const int64_t first = cooldown_after_next(&policy, 0, 2 * SECOND);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(cooldown_after_next(&policy, 0, 2 * SECOND), first + 5 * SECOND);
}

static void a_failure_ends_the_stream(void **state)
{
    (void)state;
    struct commit_policy policy = {0};
    const int64_t first = cooldown_after_next(&policy, 0, MILLISECOND);
    assert_true(cooldown_after_next(&policy, 0, MILLISECOND) > first);
    commit_policy_note_failure(&policy, SECOND);
    assert_int_equal(commit_policy_next(&policy, SECOND, &LARGE), SECOND);
    assert_int_equal(
        commit_policy_next(&policy, SECOND, &(struct backlog){.sequence = 99, .cost = SECOND}),
        SECOND);
    assert_int_equal(cooldown_after_next(&policy, 0, MILLISECOND), first);
}

/* When the commit begins, after a first save at one second and one each millisecond until `end`. */
static int64_t burst_commit(int64_t end)
{
    struct commit_policy policy = {0};
    for (int64_t now = SECOND;;) {
        const uint64_t saves = (uint64_t)((now < end ? now : end) / MILLISECOND);
        const int64_t next = commit_policy_next(
            &policy, now, &(struct backlog){.sequence = saves, .cost = 80 * MILLISECOND});
        if (next <= now)
            return now;
        now = next;
    }
}

static void a_commit_is_debounced_but_not_for_ever(void **state)
{
    (void)state;
    assert_int_equal(burst_commit(SECOND), 1015 * MILLISECOND);
    assert_int_equal(burst_commit(1300 * MILLISECOND), 1315 * MILLISECOND);
    assert_int_equal(burst_commit(DAY), 2330 * MILLISECOND);
}

static void a_backlog_that_becomes_oversized_cuts_the_cooldown_short(void **state)
{
    (void)state;
    assert_false(backlog_is_oversized(9 << 20, 1 << 20));
    assert_false(backlog_is_oversized(19 << 20, 200 << 20));
    assert_true(backlog_is_oversized(20 << 20, 200 << 20));

    const struct backlog oversized = {.is_large = true, .is_oversized = true};
    struct commit_policy policy = {0};
    commit_policy_note_commit(&policy, 0, SECOND, SECOND);
    assert_int_equal(commit_policy_next(&policy, SECOND, &oversized), 1550 * MILLISECOND);
    assert_int_equal(commit_policy_next(&policy, SECOND, &LARGE), 1550 * MILLISECOND);
    assert_int_equal(commit_policy_next(&policy, 2 * SECOND, &LARGE), 2050 * MILLISECOND);
    commit_policy_note_failure(&policy, 9 * SECOND);
    assert_int_equal(commit_policy_next(&policy, 2 * SECOND, &oversized), 9 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cooldown_grows_until_the_stream_breaks_off),
        cmocka_unit_test(a_stream_adds_five_seconds_at_most),
        cmocka_unit_test(a_backlog_that_becomes_oversized_cuts_the_cooldown_short),
        cmocka_unit_test(a_failure_ends_the_stream),
        cmocka_unit_test(a_commit_is_debounced_but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
