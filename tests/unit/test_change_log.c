/* Times as users type them, and the edges of the change log. */
#include "base/clock.h"
#include "ops/changes/moment.h"
#include "ops/changes/rewind.h"
#include "ops/changes/undo.h"
#include "store/store_struct.h"
#include "support/fake_clock.h"
#include "support/pairs.h"
#include "support/test.h"

#include <stdlib.h>

static void typed_times_are_read_in_the_local_zone(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"now", "2026-07-01T10:00:00.000Z"},
        {"10 minutes ago", "2026-07-01T09:50:00.000Z"},
        {" An Hour ago\n", "2026-07-01T09:00:00.000Z"},
        {"1h30m", "2026-07-01T08:30:00.000Z"},
        {"-1.5 days", "2026-06-29T22:00:00.000Z"},
        {"9:15", "2026-07-01T07:15:00.000Z"},
        {"09:15:30Z", "2026-07-01T09:15:30.000Z"},
        {"today", "2026-06-30T22:00:00.000Z"},
        {"yesterday at 18:00", "2026-06-30T16:00:00.000Z"},
        {"2026-01-05", "2026-01-04T23:00:00.000Z"},
        {"2026-01-05 12:00", "2026-01-05T11:00:00.000Z"},
        {"2026-01-05 12:00:07 -0500", "2026-01-05T17:00:07.000Z"},
        {"2026-01-05 12:00 UTC", "2026-01-05T12:00:00.000Z"},
        {"2026-01-05T12:00:00,250000000+00:00", "2026-01-05T12:00:00.250Z"},
        {"2026-01-05-120000", "2026-01-05T12:00:00.000Z"},
        {"@1767614400", "2026-01-05T12:00:00.000Z"},
        {"1767614400.5", "2026-01-05T12:00:00.500Z"},
    };
    static const char *const refused[] = {
        "",      "5",   "20260105", "1 month ago",   "25:00",   "2026-02-30", "tomorrow",
        "1e9 s", "ago", "5m later", "9999999 weeks", "9:15 pm", "1,000 s",    "1M"};
    assert_int_equal(setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1), 0);
    int64_t now = 0, moment = 0;
    assert_true(time_parse(text_of(cases[0][1]), &now));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!moment_parse(cases[i][0], now, &moment))
            test_fail("'%s' is refused", cases[i][0]);
        assert_string_equal(time_rfc3339(moment).string, cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (moment_parse(refused[i], now, &moment))
            test_fail("'%s' is accepted", refused[i]);
}

static const char *rewind_refusal(struct store *store, int64_t moment)
{
    CLEANUP(revision_release) struct revision revision = {0};
    struct error error = {0};
    assert_int_equal(revision_begin(&revision, store, &error), 0);
    assert_int_equal(rewind_plan(&revision, moment, &error), -ENOENT);
    return kept_printf("%s", error.message);
}

static void the_log_is_bounded_and_says_what_it_has_dropped(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    const int64_t start = clock_now();
    struct actor actor = actor_of(SOURCE_PROGRAM, "script");
    for (int round = 0; round < 2; round++) {
        fake_clock_advance(SECOND);
        queue_begin(&store->queue, STATE_DB_LAZY);
        for (int i = 0; i < 300; i++)
            recorder_add(store, &actor, clock_now(),
                         (struct event){.key = {"items", "b.json"}, .after = 2});
        /* As if so many more had come. */
        store->queue.recorder.last_event += EVENTS_KEPT;
        assert_int_equal(queue_end(&store->queue, &(struct error){0}), 0);
    }
    CLEANUP(revision_release) struct revision revision = {0};
    struct error error = {0};
    assert_int_equal(revision_begin(&revision, store, &error), 0);
    assert_int_equal(revision.timeline.events.count, 300);
    assert_int_equal(undo_plan(&revision, 1, &(const struct logged_change *){0}, &error), -ENOENT);
    assert_contains(text_of(error.message), "only the end of change 1");
    lock_release(&revision.hold);
    assert_contains(text_of(rewind_refusal(store, start)), "has dropped what happened before");
}

static void a_moment_that_came_twice_is_refused(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    fake_clock_advance(100 * SECOND);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    fake_clock_jump(-50 * SECOND);
    assert_int_equal(pairs_save(store, "b=1"), 0);
    assert_contains(text_of(rewind_refusal(store, clock_now() + SECOND)), "the clock was set back");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(typed_times_are_read_in_the_local_zone),
        scratch_test(the_log_is_bounded_and_says_what_it_has_dropped),
        scratch_test(a_moment_that_came_twice_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
