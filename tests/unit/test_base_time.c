#include "base/clock.h"
#include "support/test.h"

/* 2026-12-25T10:15:00Z */
#define MORNING (INT64_C(1798193700) * SECOND)

static void every_spelling_of_a_time_is_read(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t parsed;
    } cases[] = {
        {"2026-12-25T10:15:00Z", MORNING},
        {"2026-12-25t10:15:00z", MORNING},
        {"2026-12-25 10:15:00", MORNING},
        {"2026-12-25 10:15:00 UTC", MORNING},
        {"2026-12-25T10:15", MORNING},
        {"2026-12-25T11:15:00+01:00", MORNING},
        {"2026-12-25T11:15:00+0100", MORNING},
        {"2026-12-25 11:15:00 +01", MORNING},
        {"2026-12-24T23:45:00-10:30", MORNING},
        {"2026-12-25T10:14:60Z", MORNING},
        {"2026-12-25T10:15:00.5Z", MORNING + 500 * MILLISECOND},
        {"2026-12-25T10:15:00.1234567891234Z", MORNING + 123456789},
        {"2026-12-25", MORNING - 36900 * SECOND},
        {"2024-02-29", 19782 * DAY},
        {"1969-12-31T23:59:59.75Z", -250 * MILLISECOND},
        {"1798193700", MORNING},
        {"1798193700.123456", MORNING + 123456000},
        {"1798193700123", MORNING + 123 * MILLISECOND},
        {"1.7981937e9", MORNING},
        {"-1.5", -1500 * MILLISECOND},
        {"0", 0},
        {"9999-12-31T23:59:59Z", INT64_C(9223372035) * SECOND},
        {"0001-01-01T00:00:00Z", INT64_C(-9223372035) * SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t parsed = 1;
        if (!time_parse(text_of(cases[i].text), &parsed) || parsed != cases[i].parsed)
            test_fail("%s gives %lld", cases[i].text, (long long)parsed);
    }
}

static void other_text_is_no_time(void **state)
{
    (void)state;
    static const char *const cases[] = {"",
                                        "soon",
                                        "2026-13-01",
                                        "2026-00-10",
                                        "2026-02-29",
                                        "2026-04-31",
                                        "2026-12-00",
                                        "2026-1-5",
                                        "2026-12-25T",
                                        "2026-12-25T24:00:00Z",
                                        "2026-12-25T10:60",
                                        "2026-12-25T10:15:00.Z",
                                        "2026-12-25T10:15:00+1",
                                        "2026-12-25T10:15:00+01:",
                                        "2026-12-25T10:15:00Z!",
                                        "1e400",
                                        "1e30",
                                        "nan",
                                        "0x10",
                                        " 1",
                                        "1.2.3",
                                        "-"};
    int64_t parsed = 7;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (time_parse(text_of(cases[i]), &parsed))
            test_fail("\"%s\" was read as a time", cases[i]);
    assert_false(time_parse(TEXT("1\0"), &parsed));
    assert_false(time_parse(TEXT_NONE, &parsed));
    assert_int_equal(parsed, 7);
}

static void every_day_is_read_as_it_is_written(void **state)
{
    (void)state;
    for (int64_t day = -26000; day < 48000; day++) {
        const int64_t time = day * 86400 * SECOND;
        int64_t parsed = 1;
        assert_true(time_parse(text_of(time_format(time, "%Y-%m-%d").string), &parsed));
        assert_int_equal(parsed, time);
    }
    assert_false(time_parse(TEXT("2100-02-29"), &(int64_t){0}));
}

static void seconds_are_the_same_with_an_exponent(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"1773480413.589", "1773480413.589e0"},
                                           {"9000000000.999999", "9000000000.999999e0"},
                                           {"0.0000005", "0.0000005e0"},
                                           {"7.", "7e0"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        int64_t plain = 1, other = 2;
        assert_true(time_parse(text_of(pairs[i][0]), &plain));
        assert_true(time_parse(text_of(pairs[i][1]), &other));
        assert_int_equal(plain, other);
    }
}

static void times_are_written_in_utc(void **state)
{
    (void)state;
    const struct time_text texts[] = {time_rfc3339(MORNING + 7999999), time_rfc3339(-1),
                                      time_stamp(MORNING, 1), time_stamp(MORNING, 2),
                                      time_format(MORNING, "%Y-%m")};
    assert_string_equal(texts[0].string, "2026-12-25T10:15:00.007Z");
    assert_string_equal(texts[1].string, "1969-12-31T23:59:59.999Z");
    assert_string_equal(texts[2].string, "2026-12-25-101500");
    assert_string_equal(texts[3].string, "2026-12-25-101500n0002");
    assert_string_equal(texts[4].string, "2026-12");
}

static void a_stamp_is_taken_off_the_front(void **state)
{
    (void)state;
    struct text text = TEXT("2026-12-25-101500-2.json");
    int64_t parsed = 0;
    assert_true(time_parse_stamp(&text, &parsed));
    assert_int_equal(parsed, MORNING);
    assert_text(text, "-2.json");
    text = TEXT("2026-12-25-1015");
    assert_false(time_parse_stamp(&text, &parsed));
    assert_text(text, "2026-12-25-1015");
}

static void a_timespec_never_has_negative_nanoseconds(void **state)
{
    (void)state;
    const struct timespec time = time_to_timespec(-SECOND - 1);
    assert_int_equal(time.tv_sec, -2);
    assert_int_equal(time.tv_nsec, 999999999);
    assert_int_equal(time_from_timespec(time), -SECOND - 1);
}

static void a_wait_ends_at_a_monotonic_deadline(void **state)
{
    (void)state;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition;
    clock_condition_init(&condition);
    const int64_t deadline = clock_monotonic() + 5 * MILLISECOND;
    pthread_mutex_lock(&mutex);
    while (clock_wait(&condition, &mutex, deadline)) {
    }
    pthread_mutex_unlock(&mutex);
    pthread_cond_destroy(&condition);
    assert_true(clock_monotonic() >= deadline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_time_is_read),
        cmocka_unit_test(other_text_is_no_time),
        cmocka_unit_test(every_day_is_read_as_it_is_written),
        cmocka_unit_test(seconds_are_the_same_with_an_exponent),
        cmocka_unit_test(times_are_written_in_utc),
        cmocka_unit_test(a_stamp_is_taken_off_the_front),
        cmocka_unit_test(a_timespec_never_has_negative_nanoseconds),
        cmocka_unit_test(a_wait_ends_at_a_monotonic_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
