#include "support/test.h"
#include "json/edit.h"
#include "json/value.h"

/* The same three objects in each layout. */
static const struct style {
    const char *before; /* {"a": 1} */
    const char *last;   /* with "b": [2, 3] after it */
    const char *first;  /* with "b": [2, 3] before it */
} STYLES[] = {
    {"{\"a\":1}", "{\"a\":1,\"b\":[2,3]}", "{\"b\":[2,3],\"a\":1}"},
    {" { \"a\": 1 }\n", " { \"a\": 1, \"b\": [2, 3] }\n", " { \"b\": [2, 3], \"a\": 1 }\n"},
    {"{\n  \"a\": 1\n}\n", "{\n  \"a\": 1,\n  \"b\": [\n    2,\n    3\n  ]\n}\n",
     "{\n  \"b\": [\n    2,\n    3\n  ],\n  \"a\": 1\n}\n"},
    {"\xef\xbb\xbf{\r\n\t\"a\": 1\r\n}",
     "\xef\xbb\xbf{\r\n\t\"a\": 1,\r\n\t\"b\": [\r\n\t\t2,\r\n\t\t3\r\n\t]\r\n}",
     "\xef\xbb\xbf{\r\n\t\"b\": [\r\n\t\t2,\r\n\t\t3\r\n\t],\r\n\t\"a\": 1\r\n}"},
    {"{\n   \"a\":1\n  }", "{\n   \"a\":1,\n   \"b\":[\n    2,\n    3\n   ]\n  }",
     "{\n   \"b\":[\n    2,\n    3\n   ],\n   \"a\":1\n  }"},
};

/* A null value removes the member. */
static struct text edited(const char *text, const char *path, const char *value)
{
    struct buffer document = {0};
    buffer_add_string(&document, text);
    if (value)
        json_set(&document, path, text_of(value));
    else
        json_remove(&document, path);
    return kept_buffer(&document);
}

static void members_come_and_go_in_each_layout(void **state)
{
    (void)state;
    for (const struct style *style = STYLES; style < STYLES + COUNT_OF(STYLES); style++) {
        assert_text(edited(style->before, "b", "[ 2,3 ]"), style->last);
        assert_text(edited(edited(style->before, "b", "0").data, "b", "[2,3]"), style->last);
        struct buffer document = {0};
        buffer_add_string(&document, style->before);
        json_set_first(&document, TEXT("b"), TEXT("[2,3]"));
        assert_text(kept_buffer(&document), style->first);
        assert_text(edited(style->last, "b", NULL), style->before);
        assert_text(edited(style->first, "b", NULL), style->before);
    }
}

static void an_empty_object_takes_the_layout_around_it(void **state)
{
    (void)state;
    assert_text(edited("{ }", "a", "1"), "{\n  \"a\": 1\n}");
    assert_text(edited("{\"a\":{}}", "a.b", "1"), "{\"a\":{\"b\":1}}");
    assert_text(edited("{\n\t\"a\": {}\n}", "a.b", "1"), "{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}");
    assert_text(edited("{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}", "a.b", NULL), "{\n\t\"a\": {}\n}");
}

static void a_nested_member_follows_its_parent(void **state)
{
    (void)state;
    assert_text(edited("{\n \"a\": {\"b\":1}\n}", "a.b", "[1, 2]"), "{\n \"a\": {\"b\":[1,2]}\n}");
    assert_text(edited("{\n \"a\": {\n  \"b\": 1\n }\n}", "a.b", "[1]"),
                "{\n \"a\": {\n  \"b\": [\n   1\n  ]\n }\n}");
}

static void a_path_without_an_object_changes_nothing(void **state)
{
    (void)state;
    static const char *const paths[] = {"a.b", "list.b", "absent.b"};
    const char *const text = "{\"a\":1,\"list\":[\"b\"]}";
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_text(edited(text, paths[i], "1"), text);
        assert_text(edited(text, paths[i], NULL), text);
    }
    assert_text(edited(text, "absent", NULL), text);
    assert_text(edited("[]", "a", "1"), "[]");
    assert_text(edited("", "a", "1"), "");
}

static void a_value_may_have_space_around_it(void **state)
{
    (void)state;
    assert_text(edited("{\"a\":[1]}", "a", "[2]\n"), "{\"a\":[2]}");
    assert_text(edited("{\"a\":\"\\t\"}", "a", "\"b\"\n"), "{\"a\":\"b\"}");
}

static void values_may_be_plain_or_come_from_the_document(void **state)
{
    (void)state;
    struct buffer document = {0};
    buffer_add(&document, TEXT("{\"a\":\"\\u00e9 one\"}"));
    json_set_string(&document, "a", TEXT("é \"two\""));
    json_set_unsigned(&document, "n", UINT64_MAX);
    json_set_first(&document, TEXT("x.y"), json_get(json_document(&document), "a"));
    assert_text(kept_buffer(&document), "{\"x.y\":\"\\u00e9 \\\"two\\\"\",\"a\":\"\\u00e9 "
                                        "\\\"two\\\"\",\"n\":18446744073709551615}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_come_and_go_in_each_layout),
        cmocka_unit_test(an_empty_object_takes_the_layout_around_it),
        cmocka_unit_test(a_nested_member_follows_its_parent),
        cmocka_unit_test(a_path_without_an_object_changes_nothing),
        cmocka_unit_test(a_value_may_have_space_around_it),
        cmocka_unit_test(values_may_be_plain_or_come_from_the_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
