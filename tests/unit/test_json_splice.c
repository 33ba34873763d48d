#include "support/document.h"
#include "json/splice.h"
#include "json/strict.h"
#include "json/token.h"
#include "json/value.h"

static struct text spliced(struct text old, struct text new, const struct json_layout *layout)
{
    struct buffer out = {0};
    json_splice(&out, old, new, layout, 0);
    return kept_buffer(&out);
}

/* Saves `expected` over `old` as a mount would show it, which loses its spacing and spelling. */
static void assert_edit_gives(struct text old, struct text expected)
{
    struct buffer shown = {0};
    json_render(&shown, expected, &JSON_LAYOUT_READABLE, 0);
    assert_text_equal(spliced(old, kept_buffer(&shown), &JSON_LAYOUT_INDENTED), expected);
}

static void one_edit_changes_only_its_own_bytes(void **state)
{
    (void)state;
    const struct text old = TEXT(
        "{ \"id\" :\"a\",\r\n\t\"t\\u00eftle\":  \"K\\u00F6ln is wet, K\\u00f6ln is big\\/old\" ,\n"
        "\"n\": [1e400 ,2,  3], \"deep\" :{\"list\":[ {\"x\" :\"\\u00e9\"},{\"y\": \"one "
        "\\u00e9\"} ]}\n\n}");
    static const char *const edits[][2] = {
        {"wet", "dry"},  {"wet", "a good deal wetter than anywhere else that I know of"},
        {" is big", ""}, {"\"a\"", "null"},
        {",2,", ",20,"}, {"one", "two"},
        {" ,2", ""},     {"\"deep\"", "\"shallow\""},
        {"tle", "tles"}, {"\"list\"", "\"items\""},
        {",  3", ""},
    };
    assert_edit_gives(old, old);
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_edit_gives(old, kept_replace(old, edits[i][0], edits[i][1]));
    assert_edit_gives(old, kept_replace(kept_replace(old, "wet", "dry"), "big", "small"));
}

static void an_edit_in_repeating_text_keeps_each_spelling_in_place(void **state)
{
    (void)state;
    const struct text old =
        TEXT("\"x ha ha ha ha ha ha \\u00e9 ha ha ha ha ha ha \\u00E9 ha ha ha ha ha\"");
    assert_edit_gives(old, kept_replace(old, "x ", "x \\n ha ha ha ha ha ha é "));
    assert_edit_gives(old, kept_replace(old, "x ha ha ha ha ha ha \\u00e9", "y"));
}

static void a_long_removal_or_insertion_leaves_the_rest_alone(void **state)
{
    (void)state;
    struct buffer elements = {0}, members = {0};
    for (int i = 0; i < 40; i++) {
        buffer_printf(&elements, "%d,", i);
        buffer_printf(&members, "\"%d\":0,", i);
    }
    const struct text pairs[][2] = {
        {TEXT("[null,\"\\u00e9\" ,[ 1 ],  \"\\u00FC\"]"),
         text_of(kept_printf("null,%s", kept_buffer(&elements).data))},
        {TEXT("{\"a\":null,\"b\" :\"\\u00e9\" ,\"c\":[ 1 ]}"),
         text_of(kept_printf("null,%s", kept_buffer(&members).data))},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const struct text longer = kept_replace(pairs[i][0], "null,", pairs[i][1].data);
        assert_edit_gives(longer, pairs[i][0]);
        assert_edit_gives(pairs[i][0], longer);
    }
}

static void new_members_follow_their_container(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[1, 2]", "[0, 1, 2, [3, 4]]"},
        {"[\n  1\n]", "[\n  1,\n  {\n    \"a\": 2\n  }\n]"},
        {"{\n  \"a\": []\n}", "{\n  \"a\": [\n    1\n  ]\n}"},
        {"{\n  \"a\": {\"b\":1}\n}", "{\n  \"a\": {\"b\":1,\"c\":[2,3]}\n}"},
        {"{\n  \"a\": {\"b\":[]}\n}", "{\n  \"a\": {\"b\":[2,3]}\n}"},
        {"[\n  1\n]", "[]"},
        {NULL, "[\n  1\n]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_edit_gives(text_of(cases[i][0]), text_of(cases[i][1]));
}

static void new_characters_take_the_spelling_of_the_layout(void **state)
{
    (void)state;
    struct json_layout layout = JSON_LAYOUT_COMPACT;
    layout.spelling = JSON_SPELLING_ASCII;
    assert_text(spliced(TEXT("[\"\\u00C9 é\"]"), TEXT("[\"É é ü\", \"ö\"]"), &layout),
                "[\"\\u00C9 é \\u00fc\",\"\\u00f6\"]");
}

static void a_change_at_the_depth_limit_is_spliced(void **state)
{
    (void)state;
    struct buffer nested = {0};
    for (size_t i = 0; i <= 1024; i++)
        buffer_add_string(&nested, i < 512 ? "[" : i == 512 ? "1" : "]");
    const struct text old = kept_buffer(&nested), new = kept_replace(old, "1", "2");
    assert_text_equal(spliced(old, new, &JSON_LAYOUT_COMPACT), new);
}

static void random_edits_give_the_new_tokens(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(2000, 200000); trial > 0; trial--) {
        const struct text value = document_random(&random, 3);
        const struct text new = document_mutate(&random, value);
        const struct text old = document_respell(&random, value);
        struct json_layout layout = json_layout_detect(old, &JSON_LAYOUT_INDENTED);
        layout.spelling = (enum json_spelling)random_below(&random, 3);
        const struct text result = spliced(old, document_respell(&random, new), &layout);
        struct error error = {0};
        if (json_check(result, &error) != 0 || !json_equal(result, new))
            test_fail("old: %s\nnew: %s\ngot: %s", old.data, new.data, result.data);
        assert_text_equal(spliced(old, value, &layout), old);
        kept_release();
    }
}

/* A place between two characters of a random key or string, or null. */
static const char *random_place_in_string(struct random *random, struct text value)
{
    const char *place = NULL;
    size_t seen = 0;
    for (struct text token; (token = json_token(&value)).size > 0;)
        for (struct text inside = json_string_inside(token); inside.size > 0;
             json_string_next(&inside))
            if (random_one_in(random, ++seen))
                place = inside.data;
    return place;
}

static void a_word_put_into_a_random_document_changes_nothing_else(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(1000, 100000); trial > 0; trial--) {
        const struct text old = document_respell(&random, document_random(&random, 3));
        const char *const at = random_place_in_string(&random, old);
        if (at) {
            const struct text new =
                text_of(kept_printf("%.*sWORD%s", (int)(at - old.data), old.data, at));
            assert_edit_gives(old, new);
            assert_edit_gives(new, old);
        }
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_edit_changes_only_its_own_bytes),
        cmocka_unit_test(an_edit_in_repeating_text_keeps_each_spelling_in_place),
        cmocka_unit_test(a_long_removal_or_insertion_leaves_the_rest_alone),
        cmocka_unit_test(new_members_follow_their_container),
        cmocka_unit_test(new_characters_take_the_spelling_of_the_layout),
        cmocka_unit_test(a_change_at_the_depth_limit_is_spliced),
        cmocka_unit_test(random_edits_give_the_new_tokens),
        cmocka_unit_test(a_word_put_into_a_random_document_changes_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
