/* Reading values and strings in place. */
#include "base/time.h"
#include "support/document.h"
#include "json/layout.h"
#include "json/string.h"
#include "json/value.h"

static void a_root_has_no_bom_or_space(void **state)
{
    (void)state;
    assert_text(json_root(TEXT("\xef\xbb\xbf \r\n{ }\t\n")), "{ }");
    assert_text_equal(json_root(TEXT(" \n")), TEXT_NONE);
    assert_text_equal(json_root(TEXT_NONE), TEXT_NONE);
}

static void a_cursor_yields_keys_values_and_gaps(void **state)
{
    (void)state;
    struct json_cursor at = json_cursor(TEXT("{ \"a\\\\\" : [\"]\\\"\", {}] ,\n\"b\":-1 }"));
    assert_true(json_next(&at));
    assert_text(at.gap, " ");
    assert_text(at.key, "\"a\\\\\"");
    assert_text(at.value, "[\"]\\\"\", {}]");
    assert_true(json_next(&at));
    assert_text(at.gap, " ,\n");
    assert_text(at.value, "-1");
    assert_false(json_next(&at));
    assert_int_equal(json_count(TEXT("[ ]")), 0);
    assert_int_equal(json_count(TEXT("\"a,b\"")), 0);
    assert_int_equal(json_count(TEXT_NONE), 0);
}

static void each_type_is_told_and_named(void **state)
{
    (void)state;
    struct buffer names = {0};
    for (struct json_cursor at = json_cursor(TEXT("[null,true,false,-1,\"\",[],{}]"));
         json_next(&at);)
        buffer_printf(&names, "%s|", json_type_name(json_type(at.value)));
    buffer_add_string(&names, json_type_name(json_type(TEXT_NONE)));
    assert_text(kept_buffer(&names),
                "null|true or false|true or false|a number|a string|an array|an object|missing");
}

static void members_are_found_by_decoded_key(void **state)
{
    (void)state;
    const struct text object =
        TEXT("{\"l\":[\"b\"],\"\\u0061\":{\"b\":\"\\u00e9\"},\"a\":2,\"a.b\":3}");
    assert_text(json_get(object, "a.b"), "\"\\u00e9\"");
    assert_text(json_member(object, TEXT("a.b")), "3");
    assert_true(json_get_is(object, "a.b", "é"));
    assert_false(json_get_is(object, "a.b", "e"));
    assert_false(json_get_is(object, "b", ""));
    assert_text_equal(json_get(object, "l.b"), TEXT_NONE);
    assert_text_equal(json_get(object, "a.b.c"), TEXT_NONE);
    assert_text_equal(json_get(object, NULL), TEXT_NONE);
}

static void numbers_and_times_are_read_exactly(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "18446744073709551616", "99999999999999999999", "-1", "1.0", "1e3", "\"1\"", NULL};
    uint64_t number = 0;
    assert_true(json_unsigned(TEXT("18446744073709551615"), &number));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(json_unsigned(text_of(refused[i]), &number));
    assert_int_equal(number, UINT64_MAX);

    int64_t time = 0;
    assert_true(json_time(TEXT("\"1970-01-01T02:00:00\\u002b01:00\""), &time));
    assert_int_equal(time, 3600 * SECOND);
    assert_true(json_time(TEXT("1.5"), &time));
    assert_int_equal(time, 1500 * MILLISECOND);
    assert_false(json_time(TEXT("null"), &time));
}

static void decoding_and_quoting_lose_nothing(void **state)
{
    (void)state;
    const struct text string =
        TEXT("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u0000\\u001F\\u00E9\\ud83e\\uDD14\\udd14\\ud83e.\"");
    const struct text plain = TEXT("\"\\/\b\f\n\r\t\0\x1fé🤔\xed\xb4\x94\xed\xa0\xbe.");
    CLEANUP(buffer_release) struct buffer scratch = {0};
    assert_text_equal(json_string(string, &scratch), plain);
    assert_true(json_string_is(string, plain));
    assert_false(json_string_is(string, (struct text){plain.data, plain.size - 1}));
    assert_text(json_string(TEXT("\"\\n\""), &scratch), "\n");
    assert_text(json_string(TEXT("\"\""), &scratch), "");
    assert_text_equal(json_string(TEXT("12"), &scratch), TEXT_NONE);
    struct buffer quoted = {0};
    json_quote(&quoted, plain);
    assert_text(kept_buffer(&quoted),
                "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u0000\\u001fé🤔\\udd14\\ud83e.\"");
}

static struct text respelt(const char *string, enum json_spelling spelling)
{
    struct buffer out = {0};
    json_respell(&out, text_of(string), spelling);
    return kept_buffer(&out);
}

static void respelling_touches_only_printable_non_ascii(void **state)
{
    (void)state;
    const char *const same = "\\u0041\\/\\u0000\\u0085\\u2028\\ud83e \\\\u00e9\xff";
    assert_text(respelt(same, JSON_SPELLING_READABLE), same);
    assert_text(respelt(same, JSON_SPELLING_ASCII), same);
    assert_text(respelt("\\u00E9\\ud83e\\udd14ü", JSON_SPELLING_READABLE), "é🤔ü");
    assert_text(respelt("é🤔\\u00FC", JSON_SPELLING_ASCII), "\\u00e9\\ud83e\\udd14\\u00FC");
    assert_text(respelt("é\\u00FC", JSON_SPELLING_KEPT), "é\\u00FC");
}

static void near_misses_differ_in_value_and_digest(void **state)
{
    (void)state;
    static const char *const values[] = {"1",
                                         "1.0",
                                         "\"1\"",
                                         "[1,2]",
                                         "[12]",
                                         "[2,1]",
                                         "[[1],2]",
                                         "[\"a\",\"b\"]",
                                         "[\"a\\\",\\\"b\"]",
                                         "[\"a\\\\\",\"b\"]",
                                         "\"\"",
                                         "\"\\u0000\"",
                                         "\"\\n\"",
                                         "\"\\\\n\"",
                                         "{\"a\":1,\"b\":2}",
                                         "{\"b\":2,\"a\":1}",
                                         "{}",
                                         "[]",
                                         NULL};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        for (size_t j = 0; j < COUNT_OF(values); j++) {
            const struct text a = text_of(values[i]), b = text_of(values[j]);
            assert_int_equal(json_equal(a, b), i == j);
            assert_int_equal(json_digest(a) == json_digest(b), i == j);
        }
    }
}

static void digests_are_equal_exactly_when_values_are(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(1000, 100000); trial > 0; trial--) {
        const struct text first = document_random(&random, 3);
        const struct text second =
            random_one_in(&random, 2) ? first : document_mutate(&random, first);
        const struct text a = document_respell(&random, first),
                          b = document_respell(&random, second);
        assert_int_equal(json_equal(a, b), text_equal(first, second));
        assert_int_equal(json_digest(a) == json_digest(b), text_equal(first, second));
        kept_release();
    }
}

static void lines_that_differ_only_in_their_indent_are_equal(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(1000, 100000); trial > 0; trial--) {
        const struct text first = document_random(&random, 3);
        const struct text second =
            random_one_in(&random, 2) ? first : document_mutate(&random, first);
        CLEANUP(buffer_release) struct buffer a = {0}, b = {0};
        json_render(&a, first, &JSON_LAYOUT_INDENTED, 0);
        json_render(&b, second, &JSON_LAYOUT_INDENTED, trial % 3);
        assert_int_equal(json_equal(buffer_text(&a), buffer_text(&b)), text_equal(first, second));
        kept_release();
    }
}

/* State files hold digests: if these change, every user's saved text and times are dropped. */
static void digests_never_change(void **state)
{
    (void)state;
    assert_int_equal(json_digest(TEXT("{ }")), UINT64_C(0x1349cde127705c16));
    assert_int_equal(json_digest(TEXT("{\"a\": [1.0, \"\\u00e9\\u0022\\n\\ud83e\"]}")),
                     UINT64_C(0x3ae843579c9434dc));
    assert_int_equal(json_digest(text_of(kept_printf("\"%4094s\"", ""))),
                     UINT64_C(0x3c9677b11bf425a1));
    assert_int_equal(json_digest(text_of(kept_printf("\"%10000s\"", ""))),
                     UINT64_C(0xcafd4f94964f1ad9));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_root_has_no_bom_or_space),
        cmocka_unit_test(a_cursor_yields_keys_values_and_gaps),
        cmocka_unit_test(each_type_is_told_and_named),
        cmocka_unit_test(members_are_found_by_decoded_key),
        cmocka_unit_test(numbers_and_times_are_read_exactly),
        cmocka_unit_test(decoding_and_quoting_lose_nothing),
        cmocka_unit_test(respelling_touches_only_printable_non_ascii),
        cmocka_unit_test(near_misses_differ_in_value_and_digest),
        cmocka_unit_test(digests_are_equal_exactly_when_values_are),
        cmocka_unit_test(lines_that_differ_only_in_their_indent_are_equal),
        cmocka_unit_test(digests_never_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
