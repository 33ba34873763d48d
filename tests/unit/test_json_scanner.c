#include "support/document.h"
#include "json/diagnose.h"
#include "json/strict.h"

#define BOM "\xef\xbb\xbf"
#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const char *const ACCEPTED[] = {
    "0",
    "-0",
    "10",
    "-1.50",
    "0e0",
    "1E+400",
    "1.0e-07",
    "123456789012345678901234567890",
    "true",
    "false",
    "null",
    "\"\"",
    "[]",
    "{}",
    " \t\r\n[ \n] \n",
    "\xef\xbb\xbf{}",
    "\xef\xbb\xbf 1",
    "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"",
    "\"\\u0000\\uABcd\"",
    "\"\\ud83e\"",
    "\"\\udd14\\ud83e\"",
    "\"\x7f é 🤔 \xff\"",
    "{\"\":{\"\":[]}}",
    "{\"a\":1,\"a\":2}",
    "[1,[2,[3]],{\"a\" : [ null , true ]},-0.5e1]",
    "\"a string that is longer than two vectors, with \\\" in it\"",
};

static const struct refusal {
    struct text text;
    size_t line;
    size_t column;
    const char *cause;
} REFUSED[] = {
    {BYTES(""), 1, 1, "the text is empty"},
    {BYTES(BOM " \n"), 2, 1, "the text is empty"},
    {BYTES("junk"), 1, 1, "this is not JSON"},
    {BYTES("]"), 1, 1, "this is not JSON"},
    {BYTES("\xef{}"), 1, 2, "this is not JSON"},
    {BYTES("{\"a\": \"b"), 1, 9, "the text is cut off inside a string"},
    {BYTES("\"\\u12"), 1, 6, "the text is cut off inside a string"},
    {BYTES("tru"), 1, 4, "the text is cut off inside a value"},
    {BYTES("1e"), 1, 3, "the text is cut off inside a value"},
    {BYTES("{\"a\": 1\n"), 2, 1, "the text is cut off before a closing }"},
    {BYTES("{\"a\": [1"), 1, 9, "the text is cut off before a closing ]"},
    {BYTES("[1,]"), 1, 4, "a trailing comma before this bracket"},
    {BYTES("{\n  \"a\": 1,\n}"), 3, 1, "a trailing comma before this bracket"},
    {BYTES("[1}"), 1, 3, "a bracket that does not match the open one"},
    {BYTES("{]"), 1, 2, "a bracket that does not match the open one"},
    {BYTES("[1 2]"), 1, 4, "a missing comma, or a quote inside a string"},
    {BYTES("[\"say \"hi\"\"]"), 1, 8, "a missing comma, or a quote inside a string"},
    {BYTES("[0x1]"), 1, 3, "a missing comma, or a quote inside a string"},
    {BYTES("[1,,2]"), 1, 4, "a comma where a value should be"},
    {BYTES("{\"a\" 1}"), 1, 6, "a key without a colon after it"},
    {BYTES("{a: 1}"), 1, 2, "a key without double quotes"},
    {BYTES("{\"a\":}"), 1, 6, "a value is missing or misspelt here"},
    {BYTES("[+1]"), 1, 2, "a value is missing or misspelt here"},
    {BYTES("[.5]"), 1, 2, "a value is missing or misspelt here"},
    {BYTES("[\f]"), 1, 2, "a value is missing or misspelt here"},
    {BYTES("[yes]"), 1, 2, "a bare word"},
    {BYTES("[nil]"), 1, 3, "a bare word that is not true, false or null"},
    {BYTES("{} {}"), 1, 4, "text after the end of the JSON value"},
    {BYTES("1.5.2"), 1, 4, "text after the end of the JSON value"},
    {BYTES("[012]"), 1, 3, "a number with a leading zero"},
    {BYTES("-01"), 1, 3, "a number with a leading zero"},
    {BYTES("[1.]"), 1, 4, "a number that lacks a digit here"},
    {BYTES("[1e+]"), 1, 5, "a number that lacks a digit here"},
    {BYTES("[-]"), 1, 3, "a number that lacks a digit here"},
    {BYTES("\"a\nb\""), 1, 3, "a line break inside a string"},
    {BYTES("\"a\tb\""), 1, 3, "a tab or control character inside a string"},
    {BYTES("\"C:\\dir\""), 1, 5, "an unknown escape"},
    {BYTES("\"C:\\users\""), 1, 6, "a \\u escape without four hex digits"},
    {BYTES("{} // done"), 1, 4, "a comment, which JSON does not allow"},
    {BYTES("[/* one */ 1]"), 1, 2, "a comment, which JSON does not allow"},
    {BYTES("```json\n{}\n```"), 1, 1, "a Markdown code fence"},
    {BYTES("{'a': 1}"), 1, 2, "a single quote"},
    {BYTES("{“a”: 1}"), 1, 2, "a curly quote"},
    {BYTES("[\xc2\xa0]"), 1, 2, "a no-break space"},
    {BYTES(BOM BOM "{}"), 1, 1, "a byte order mark in the middle of the text"},
    {BYTES("[NaN]"), 1, 2, "NaN, which JSON does not allow"},
    {BYTES("[-Infinity]"), 1, 3, "Infinity, which JSON does not allow"},
    {BYTES("[undefined]"), 1, 2, "undefined, which JSON does not allow"},
    {BYTES("[None]"), 1, 2, "a Python constant"},
    {BYTES("{\n<<<<<<< HEAD\n"), 2, 1, "a merge conflict marker"},
    {BYTES("{}\n\0\0\0"), 2, 1, "NUL bytes, which a crash can leave behind"},
    {BYTES("\"\\\0\""), 1, 3, "NUL bytes, which a crash can leave behind"},
    {BYTES("\xff\xfe{\0}\0"), 1, 1, "the text is UTF-16"},
    {BYTES("{\0}\0"), 1, 1, "the text is UTF-16"},
    {BYTES("\xff\xfe\0\0{\0\0\0"), 1, 1, "the text is UTF-32"},
    {BYTES("PK\3\4"), 1, 1, "this is a zip file, not JSON"},
    {BYTES("\x1f\x8b"), 1, 1, "this is a gzip file, not JSON"},
    {BYTES("SQLite format 3\0"), 1, 1, "this is a SQLite database, not JSON"},
    {BYTES(BOM "[\"é🤔\", ?]"), 1, 8, "a value is missing or misspelt here"},
    {BYTES("[\r\n1,\r2,\n\r?]"), 5, 1, "a value is missing or misspelt here"},
};

static void valid_texts_are_accepted(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ACCEPTED); i++) {
        struct error error = {0};
        if (json_check(text_of(ACCEPTED[i]), &error) != 0)
            test_fail("%s: %s", ACCEPTED[i], error.message);
    }
}

static void a_refusal_gives_the_cause_and_the_position(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        const struct refusal *const refusal = &REFUSED[i];
        struct error error = {0};
        if (json_check(refusal->text, &error) != -EBADMSG || error.line != refusal->line ||
            error.column != refusal->column ||
            !text_starts_with(text_of(error.message), text_of(kept_printf("%s; ", refusal->cause))))
            test_fail("%s gives %zu:%zu: %s", refusal->text.data, error.line, error.column,
                      error.message);
    }
}

/* The events for a text fed in two pieces, as "<OFFSET", ">OFFSET" and "!OFFSET", and a final "."
 * if it is whole. */
static struct text events(struct text text, size_t split, unsigned watch)
{
    struct text pieces[] = {{text.data, split}, {text.data + split, text.size - split}};
    struct json_scanner scanner = {.watch = watch};
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        for (enum json_event event;
             (event = json_scanner_feed(&scanner, &pieces[i])) != JSON_EVENT_MORE;) {
            buffer_printf(&out, "%c%td", " <>!"[event], pieces[i].data - text.data);
            if (event != JSON_EVENT_ERROR)
                continue;
            assert_int_equal(json_scanner_feed(&scanner, &pieces[i]), JSON_EVENT_ERROR);
            return kept_buffer(&out);
        }
    }
    buffer_add_string(&out, json_scanner_is_complete(&scanner) ? "." : "");
    return kept_buffer(&out);
}

static void events_mark_the_spans_of_watched_values(void **state)
{
    (void)state;
    const struct text text = TEXT(" {\"a\": [10, \"b\"], \"c\": null} ");
    assert_text(events(text, 0, 0), ".");
    assert_text(events(text, 0, 1), "<1>28.");
    assert_text(events(text, 0, 2), "<1<7>16<23>27>28.");
    assert_text(events(text, 0, 3), "<1<7<8>10<12>15>16<23>27>28.");
    assert_text(events(TEXT("[1,]"), 0, 2), "<0<1>2!3");
}

static void assert_splits_agree(struct text text)
{
    const struct text whole = events(text, 0, 3);
    for (size_t split = 1; split <= text.size; split++)
        assert_text_equal(events(text, split, 3), whole);
}

static void a_split_anywhere_gives_the_same_events(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ACCEPTED); i++)
        assert_splits_agree(text_of(ACCEPTED[i]));
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        assert_splits_agree(REFUSED[i].text);
    struct random random = random_start();
    for (size_t trial = random_trials(30, 3000); trial > 0; trial--) {
        assert_splits_agree(document_respell(&random, document_random(&random, 2)));
        kept_release();
    }
}

static void a_position_can_advance_in_pieces(void **state)
{
    (void)state;
    const struct text text = TEXT("a\r\n\r\né🤔");
    for (size_t split = 0; split <= text.size; split++) {
        struct json_position position = JSON_POSITION_START;
        json_position_advance(&position, (struct text){text.data, split});
        json_position_advance(&position, text_between(text.data + split, text_end(text)));
        assert_int_equal(position.line, 3);
        assert_int_equal(position.column, 3);
    }
}

static struct text nested(size_t depth, const char *open, const char *close)
{
    struct buffer out = {0};
    for (size_t i = 0; i < 2 * depth + 1; i++)
        buffer_add_string(&out, i < depth ? open : i == depth ? "0" : close);
    return kept_buffer(&out);
}

static void nesting_stops_at_512(void **state)
{
    (void)state;
    struct error error = {0};
    const char *at = NULL;
    assert_int_equal(json_check(nested(512, "[", "]"), &error), 0);
    assert_int_equal(json_check(nested(512, "{\"a\":", "}"), &error), 0);
    assert_int_equal(json_check_strict(nested(512, "{\"a\":", "}"), &at, &error), 0);
    assert_int_equal(json_check(nested(513, "[", "]"), &error), -EBADMSG);
    assert_string_equal(error.message, "nesting deeper than the limit of 512; flatten the data");
    assert_int_equal(error.column, 513);
    assert_int_equal(json_check(nested(100000, "{\"a\":", "}"), &error), -EBADMSG);
    assert_int_equal(error.column, 5 * 512 + 1);
}

static void the_margin_counts_towards_the_limit(void **state)
{
    (void)state;
    for (size_t depth = 510; depth <= 511; depth++) {
        struct json_scanner scanner = {.margin = 2};
        struct text text = nested(depth, "[", "]");
        assert_int_equal(json_scanner_feed(&scanner, &text),
                         depth == 510 ? JSON_EVENT_MORE : JSON_EVENT_ERROR);
    }
}

static void a_restart_reads_the_next_line(void **state)
{
    (void)state;
    struct json_scanner scanner = {.watch = 1};
    struct text rest = TEXT("{}\n\n[1]\n");
    assert_int_equal(json_scanner_feed(&scanner, &rest), JSON_EVENT_BEGIN);
    assert_int_equal(json_scanner_feed(&scanner, &rest), JSON_EVENT_END);
    json_scanner_restart(&scanner);
    assert_int_equal(json_scanner_feed(&scanner, &rest), JSON_EVENT_BEGIN);
    assert_text(rest, "[1]\n");
}

/* `from_fault` is the end of `text`, from the fault on. */
static void assert_strict_fault(const char *text, const char *from_fault, const char *message)
{
    struct error error = {0};
    const char *at = NULL;
    assert_int_equal(json_check_strict(text_of(text), &at, &error), -EBADMSG);
    assert_string_equal(at, from_fault);
    assert_contains(text_of(error.message), message);
}

static void the_strict_check_finds_repeated_keys_and_bad_bytes(void **state)
{
    (void)state;
    struct error error = {0};
    const char *at = NULL;
    assert_int_equal(
        json_check_strict(TEXT("[{\"a\":{\"a\":1,\"b\":\"a\"},\"b\":2},{\"a\":\"\\ud83e\"}]"), &at,
                          &error),
        0);
    assert_strict_fault("{\"a\":{},\"\\u0061\":2}", "\"\\u0061\":2}", "duplicate key \"\\u0061\";");
    assert_strict_fault("[\"caf\xe9\"]", "\xe9\"]", "invalid UTF-8 (byte 0xe9);");
    assert_strict_fault("\"\xed\xa0\xbe\"", "\xed\xa0\xbe\"", "invalid UTF-8 (byte 0xed);");
}

static void the_strict_check_reports_the_first_fault(void **state)
{
    (void)state;
    assert_strict_fault("{\"a\":1,\"a\":{\"b\":1,\"b\":2}}", "\"a\":{\"b\":1,\"b\":2}}",
                        "key \"a\"");
    assert_strict_fault("{\"a\":1,\"a\":\"\xff\"}", "\"a\":\"\xff\"}", "key \"a\"");
    assert_strict_fault("{\"a\":\"\xff\",\"a\":1}", "\xff\",\"a\":1}", "invalid UTF-8");
    struct buffer members = {0};
    for (int i = 0; i < 50; i++)
        buffer_printf(&members, "\"%d\":0,", i);
    const char *const all = kept_buffer(&members).data;
    assert_strict_fault(kept_printf("{%s%s\"z\":0}", all, all), kept_printf("%s\"z\":0}", all),
                        "key \"0\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_texts_are_accepted),
        cmocka_unit_test(a_refusal_gives_the_cause_and_the_position),
        cmocka_unit_test(events_mark_the_spans_of_watched_values),
        cmocka_unit_test(a_split_anywhere_gives_the_same_events),
        cmocka_unit_test(a_position_can_advance_in_pieces),
        cmocka_unit_test(nesting_stops_at_512),
        cmocka_unit_test(the_margin_counts_towards_the_limit),
        cmocka_unit_test(a_restart_reads_the_next_line),
        cmocka_unit_test(the_strict_check_finds_repeated_keys_and_bad_bytes),
        cmocka_unit_test(the_strict_check_reports_the_first_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
