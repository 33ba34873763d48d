#include "support/random.h"
#include "test_format.h"
#include "json/patch.h"

static struct text applied(struct json_patch *patch)
{
    struct buffer out = {0};
    json_patch_apply(patch, &out);
    json_patch_release(patch);
    assert_false(out.failed);
    return kept_buffer(&out);
}

static void a_path_is_made_where_it_is_missing(void **state)
{
    (void)state;
    const struct text text = quoted("{'a': 1.50, 'b': null, 'c': {}}");
    struct json_patch patch = {.text = text};
    assert_false(json_patch_set(&patch, text, "a.x", TEXT("1")));
    assert_true(json_patch_set(&patch, text, "b.x.y", TEXT("2")));
    assert_true(json_patch_set(&patch, text, "c.x", TEXT("3")));
    assert_true(json_patch_set(&patch, text, "d", TEXT("[4,5]")));
    assert_json(applied(&patch), "{'a': 1.50, 'b': {'x': {'y': 2}}, 'c': {'x': 3}, 'd': [4, 5]}");
}

static void the_outer_or_later_change_counts(void **state)
{
    (void)state;
    const struct text text = quoted("{'a':{'b':'\\u00e9 x'},'c':'\\u00e9 x'}");
    struct json_patch patch = {.text = text};
    json_patch_remove(&patch, text, json_get(text, "a"));
    json_patch_replace(&patch, json_get(text, "a.b"), TEXT("1"));
    json_patch_replace(&patch, json_get(text, "c"), TEXT("1"));
    json_patch_replace_string(&patch, json_get(text, "c"), TEXT("é y"));
    assert_json(applied(&patch), "{'c':'\\u00e9 y'}");
}

static const char *const VALUES[] = {
    "1", "\"s\"", "[]", "{}", "[[],{\"k\":[2,3]}]", "{\"a\":{},\"b\":[4],\"c\":null}"};

static void expect_member(struct buffer *out, struct text key)
{
    if (!strchr("[{", out->data[out->size - 1]))
        buffer_add_byte(out, ',');
    buffer_add(out, key);
    buffer_add_string(out, key.data ? ":" : "");
}

/* Changes `value` at random, and writes what should come of it. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void change(struct random *random, struct json_patch *patch, struct text value,
                   struct buffer *expected)
{
    if (!(json_type(value) & (JSON_ARRAY | JSON_OBJECT))) {
        const struct text new =
            random_one_in(random, 3) ? text_of(RANDOM_PICK(random, VALUES)) : value;
        json_patch_replace(patch, value, new);
        buffer_add(expected, new);
        return;
    }
    buffer_add_byte(expected, value.data[0]);
    struct json_cursor at = json_cursor(value);
    for (bool has_next = true; has_next;) {
        has_next = json_next(&at);
        while (random_one_in(random, 4)) {
            const struct text new = text_of(RANDOM_PICK(random, VALUES));
            json_patch_insert(patch, value, has_next ? at.value : TEXT_NONE, TEXT("\"n\""), new);
            expect_member(expected, at.is_object ? TEXT("\"n\"") : TEXT_NONE);
            buffer_add(expected, new);
        }
        if (has_next && random_one_in(random, 3)) {
            CLEANUP(buffer_release) struct buffer dropped = {0};
            change(random, patch, at.value, &dropped);
            json_patch_remove(patch, value, at.value);
        } else if (has_next) {
            expect_member(expected, at.key);
            change(random, patch, at.value, expected);
        }
    }
    buffer_add_byte(expected, text_end(value)[-1]);
}

static void random_changes_keep_the_layout(void **state)
{
    (void)state;
    static const struct json_layout tabs = {"\r\n", "\t", "", ", ", ": ", JSON_SPELLING_KEPT};
    const struct json_layout *const layouts[] = {&JSON_LAYOUT_COMPACT, &JSON_LAYOUT_INDENTED,
                                                 &tabs};
    struct random random = random_start();
    for (size_t trial = random_trials(2000, 200000); trial > 0; trial--) {
        const struct json_layout *const layout = layouts[trial % COUNT_OF(layouts)];
        const struct text text = laid_out(
            text_of(kept_printf("{\"x\":%s,\"y\":[%s,%s]}", RANDOM_PICK(&random, VALUES),
                                RANDOM_PICK(&random, VALUES), RANDOM_PICK(&random, VALUES))),
            layout);
        struct json_patch patch = {.text = text};
        struct buffer expected = {0};
        change(&random, &patch, text, &expected);
        assert_text_equal(applied(&patch), laid_out(kept_buffer(&expected), layout));
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_made_where_it_is_missing),
        cmocka_unit_test(the_outer_or_later_change_counts),
        cmocka_unit_test(random_changes_keep_the_layout),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
