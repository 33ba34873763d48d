#include "support/document.h"
#include "json/layout.h"
#include "json/layout_part.h"
#include "json/token.h"

static struct text rendered(struct text value, const struct json_layout *layout, size_t depth)
{
    struct buffer out = {0};
    json_render(&out, value, layout, depth);
    return kept_buffer(&out);
}

static void the_readable_layout_keeps_every_token(void **state)
{
    (void)state;
    assert_text(
        rendered(
            TEXT("{\"\\u00e9\":[1e400,{ },[\n],0.30000000000000004],\"b\":\"\\ud83e\\u0000, {\"}"),
            &JSON_LAYOUT_READABLE, 0),
        "{\n"
        "  \"é\": [\n"
        "    1e400,\n"
        "    {},\n"
        "    [],\n"
        "    0.30000000000000004\n"
        "  ],\n"
        "  \"b\": \"\\ud83e\\u0000, {\"\n"
        "}");
}

static void depth_and_an_inner_layout_indent_alike(void **state)
{
    (void)state;
    const struct json_layout inner = json_layout_inner(&JSON_LAYOUT_INDENTED);
    assert_text(rendered(TEXT("[1]"), &JSON_LAYOUT_INDENTED, 2), "[\n      1\n    ]");
    assert_text(rendered(TEXT("[1]"), &inner, 1), "[\n      1\n    ]");
    assert_text(rendered(TEXT("[ 1 ]"), &JSON_LAYOUT_COMPACT, 2), "[1]");
}

static void a_detected_layout_writes_other_tokens_the_same_way(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"x\":1,\"y\":2}", "{\"a\":[1,2]}"},
        {"{\"x\": 1, \"y\": 2}", "{\"a\": [1, 2]}"},
        {"{\"x\": 1,\"y\": 2}", "{\"a\": [1,2]}"},
        {"{\"x\" : 1 , \"y\" : 2}", "{\"a\" : [1 , 2]}"},
        {"{\"x, y: \":1}", "{\"a\":[1,2]}"},
        {"{\"x\": 1}", "{\"a\": [1, 2]}"},
        {"{\n\t\"x\":1\n}", "{\n\t\"a\":[\n\t\t1,\n\t\t2\n\t]\n}"},
        {"{\r\n \"x\": 1\r\n}", "{\r\n \"a\": [\r\n  1,\r\n  2\r\n ]\r\n}"},
        {"[\r1\r]", "{\r\"a\": [\r1,\r2\r]\r}"},
        {"[\n\n   1\n  ]", "{\n   \"a\": [\n    1,\n    2\n   ]\n  }"},
        {"[\n                         1]", "{\n  \"a\": [\n    1,\n    2\n  ]\n}"},
        {"[ ]", "{\n  \"a\": [\n    1,\n    2\n  ]\n}"},
        {"\"text\"", "{\n  \"a\": [\n    1,\n    2\n  ]\n}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct json_layout layout =
            json_layout_detect(text_of(cases[i][0]), &JSON_LAYOUT_INDENTED);
        assert_text(rendered(TEXT("{\"a\":[1,2]}"), &layout, 0), cases[i][1]);
    }
}

static void spelling_is_detected_only_where_it_shows(void **state)
{
    (void)state;
    enum json_spelling spelling = JSON_SPELLING_READABLE;
    assert_false(json_spelling_detect(TEXT("[\"a\\n\\u0041\\ud83e\\u2028\\\\u00e9\"]"), &spelling));
    assert_false(json_spelling_detect(TEXT_NONE, &spelling));
    assert_int_equal(spelling, JSON_SPELLING_READABLE);
    assert_true(json_spelling_detect(TEXT("\xef\xbb\xbf[\"\\u00e9\"]"), &spelling));
    assert_int_equal(spelling, JSON_SPELLING_ASCII);
    for (int offset = 0; offset < 20; offset++) {
        spelling = JSON_SPELLING_READABLE;
        assert_true(
            json_spelling_detect(text_of(kept_printf("\"\\u00e9%*sé\"", offset, "")), &spelling));
        assert_int_equal(spelling, JSON_SPELLING_KEPT);
    }
}

static void random_documents_survive_every_layout(void **state)
{
    (void)state;
    static const struct json_layout layouts[] = {
        {"\n", "    ", "", ", ", ": ", JSON_SPELLING_KEPT},
        {"\r\n", "\t", "\t\t", ", ", " : ", JSON_SPELLING_KEPT},
        {"", "", "", ", ", ": ", JSON_SPELLING_KEPT},
        {"", "", "", ",", ":", JSON_SPELLING_KEPT},
    };
    struct random random = random_start();
    for (size_t trial = random_trials(500, 50000); trial > 0; trial--) {
        const struct text compact =
            text_of(kept_printf("{\"a\":%s}", document_random(&random, 3).data));
        const struct text laid_out = rendered(compact, &RANDOM_PICK(&random, layouts), 0);
        const struct json_layout detected = json_layout_detect(laid_out, &JSON_LAYOUT_INDENTED);
        assert_text_equal(rendered(compact, &detected, 0), laid_out);
        assert_text_equal(rendered(laid_out, &JSON_LAYOUT_COMPACT, 0), compact);
        kept_release();
    }
}

/* json_render, as it is defined. */
static struct text rendered_plainly(struct text value, const struct json_layout *layout,
                                    size_t depth)
{
    struct buffer out = {0};
    bool just_opened = false;
    for (struct text token; (token = json_token(&value)).size > 0;) {
        const bool closes = strchr("]}", token.data[0]);
        depth -= closes;
        if (closes != just_opened)
            json_layout_break(&out, layout, depth);
        just_opened = strchr("[{", token.data[0]);
        depth += just_opened;
        if (token.data[0] == ',')
            json_layout_separate(&out, layout, depth);
        else
            json_respell(&out, token.data[0] == ':' ? text_of(layout->colon) : token,
                         layout->spelling);
    }
    return kept_buffer(&out);
}

/* Strings and gaps of any length put tokens on both sides of where the marking pauses. */
static struct text long_document(struct random *random)
{
    struct buffer out = buffer_of(TEXT("["));
    for (size_t i = random_below(random, 12); i > 0; i--) {
        buffer_printf(&out, "%s,", document_random(random, 3).data);
        buffer_printf(&out, "%*s\"%*s\\u00e9\"%*s,", (int)random_below(random, 2500), "",
                      (int)random_below(random, 2500), "", (int)random_below(random, 3), "");
    }
    buffer_printf(&out, "1]%*s", (int)random_below(random, 2500), "");
    return kept_buffer(&out);
}

static void long_documents_render_as_token_by_token(void **state)
{
    (void)state;
    const struct json_layout layouts[] = {JSON_LAYOUT_READABLE,
                                          JSON_LAYOUT_COMPACT,
                                          {"\r\n", "\t", "  ", ", ", " : ", JSON_SPELLING_ASCII}};
    struct random random = random_start();
    for (size_t trial = random_trials(300, 30000); trial > 0; trial--) {
        const struct text value = long_document(&random);
        const struct json_layout *const layout = &RANDOM_PICK(&random, layouts);
        const size_t depth = random_below(&random, 2) * random_below(&random, 300);
        assert_text_equal(rendered(value, layout, depth), rendered_plainly(value, layout, depth));
        assert_int_equal(json_readable_size(value, depth),
                         rendered(value, &JSON_LAYOUT_READABLE, depth).size);
        kept_release();
    }
}

static void parts_add_up_to_the_whole(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(200, 20000); trial > 0; trial--) {
        const struct text value = long_document(&random);
        struct buffer out = {0};
        for (struct json_place place = {0}; place.offset < value.size;)
            json_render_part(&out, value, &JSON_LAYOUT_READABLE, &place,
                             random_below(&random, random_one_in(&random, 8) ? 8000 : 40));
        assert_text_equal(kept_buffer(&out), rendered(value, &JSON_LAYOUT_READABLE, 0));
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_readable_layout_keeps_every_token),
        cmocka_unit_test(depth_and_an_inner_layout_indent_alike),
        cmocka_unit_test(a_detected_layout_writes_other_tokens_the_same_way),
        cmocka_unit_test(spelling_is_detected_only_where_it_shows),
        cmocka_unit_test(random_documents_survive_every_layout),
        cmocka_unit_test(long_documents_render_as_token_by_token),
        cmocka_unit_test(parts_add_up_to_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
