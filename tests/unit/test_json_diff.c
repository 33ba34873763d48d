#include "support/disk.h"
#include "support/document.h"
#include "json/diff.h"
#include "json/value.h"

static void change_list(void *context, const struct json_change *change)
{
    buffer_add(context, change->path);
    buffer_add_byte(context, ' ');
    buffer_add(context, change->before);
    buffer_add_byte(context, '>');
    buffer_add(context, change->after);
    buffer_add_byte(context, ';');
}

static struct text differences(struct text before, struct text after)
{
    struct buffer out = {0};
    assert_true(json_diff(before, after, change_list, &out));
    return kept_buffer(&out);
}

static void fields_are_named_as_jq_does(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"{\"a\":1,\"b\":2}", "{\"a\":1,\"b\":3}", ".b 2>3;"},
        {"{\"a\":1}", "{\"b\":1}", ".b >1;.a 1>;"},
        {"{\"a\":1.0}", "{\"a\":1}", ".a 1.0>1;"},
        {"{\"\\u0061\":\"\\u00e9\",\"b\":1}", "{\"a\": \"é\",\"b\":[]}", ".b 1>[];"},
        {"{\"m\":[{\"t\":1},{\"t\":2}]}", "{\"m\":[{\"t\":1},{\"t\":3}]}", ".m[1].t 2>3;"},
        {"{\"a b\":1,\"\":1,\"2\":1}", "{\"a b\":2,\"\":2,\"2\":2}",
         ".\"a b\" 1>2;.\"\" 1>2;.\"2\" 1>2;"},
        {"[1,2,3]", "[0,1,2,3]", ".[0] >0;"},
        {"[1,2,3]", "[1,3]", ".[1] 2>;"},
        {"[1,1]", "[1,1,1]", ".[2] >1;"},
        {"{\"a\":1,\"b\":2}", "{\"b\":2,\"a\":1}", ". {\"a\":1,\"b\":2}>{\"b\":2,\"a\":1};"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(differences(text_of(cases[i][0]), text_of(cases[i][1])), cases[i][2]);
}

static void values_differ_exactly_when_a_field_does(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trials = random_trials(500, 50000); trials > 0; trials--) {
        const struct text value = document_random(&random, 4);
        const struct text other = document_mutate(&random, value);
        assert_int_equal(differences(value, json_root(document_respell(&random, value))).size, 0);
        assert_int_equal(differences(value, other).size == 0, json_equal(value, other));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(fields_are_named_as_jq_does),
        scratch_test(values_differ_exactly_when_a_field_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
