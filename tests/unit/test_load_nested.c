/* Keyed and nested collections: where they are found, and that edits touch only their own bytes. */
#include "backend/file/load.h"
#include "backend/file/serialize.h"
#include "model/keyed.h"
#include "support/random.h"
#include "test_format.h"

static struct text rendered(const struct image *image)
{
    struct buffer out = {0};
    image_render(image, &out);
    return kept_buffer(&out);
}

/* The format, then each directory and how many entries it has. Or the reason for refusing. */
static struct text outline(const char *file, struct load_options options)
{
    CLEANUP(image_drop) struct image *image = NULL;
    struct error error = {0};
    struct buffer out = {0};
    if (image_load_text(quoted(file), &options, &image, &error) < 0) {
        buffer_add(&out, (struct text){error.message, strcspn(error.message, ";")});
        return kept_buffer(&out);
    }
    assert_text_equal(rendered(image), quoted(file));
    buffer_add_string(&out, image->format->name);
    for (size_t c = 0; c < image->count; c++)
        buffer_printf(&out, " %s:%zu", image->collections[c].directory.string,
                      image->collections[c].count);
    return kept_buffer(&out);
}

static void collections_are_found_where_there_were_none(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'_default': {'1': {'a': 1}, '2': {'a': 2}}}", "json _default:2"},
        {"{'_default': {'1': {'parts': [{'a': 1}]}}}", "json _default:1"},
        {"{'_default': {}}", "json _default:0"},
        {"{'t1': {'1': {'a': 1}}, 't2': {}}", "json t1:1 t2:0"},
        {"{'users': {'ann': {'n': 1}}, 'config': {'dark': true}}", "json users:1"},
        {"{'users': {'ann': {'p': {'n': 1}}, 'bo': {'p': {'n': 2}}}, 'v': 1}", "json users:2"},
        {"{'rooms': {'-Na': {'-Nb': {'t': 1}}}}", "json rooms:1"},
        {"{'app': {'users': [null, {'n': 1}]}}", "json users:2"},
        {"{'data': {'items': [{'id': 1}], 'total': 1}}", "json items:1"},
        {"{'result': {'data': {'items': [{'id': 1}], 'total': 1}}}", "json items:1"},
        {"{'data': {'items': []}}", "json items:0"},
        {"{'ann': {'age': 1, 'pets': [{}]}, 'bo': {'age': 2}}", "json entries:2"},
        {"{'a': {'items': [{}]}, 'b': {'items': [{}, {}]}}", "json items:1 b.items:2"},
        {"{'posts': [], 'data': {'items': [{}]}}", "json posts:0 items:1"},
        {"{'posts': [{}], 'data': {'items': [{}]}}", "json posts:1"},
        {"{'id': 1, 'data': {'items': [{}]}}", "jsonl entries:1"},
        {"{'a': 1, 'b': {'c': 2}}", "jsonl entries:1"},
        {"{'a': {'1': {}}}\n{'a': {'2': {}}}\n", "jsonl entries:2"},
        {"{'a': {'1': {}}, 'a': {'2': {}}}", "the store has two members called '/a'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text_equal(outline(cases[i][0], (struct load_options){.may_carve = true}),
                          quoted(cases[i][1]));
}

static void a_pointer_chooses(void **state)
{
    (void)state;
    static const char file[] =
        "{'a/b': {'~': [{}]}, '': {'k': {}}, 'list': [{'x': [{}, {}]}], 'n': 1}";
    static const char *const cases[][2] = {
        {"/a~1b/~0", "json ~:1"},
        {"/list/0/x", "json x:2"},
        {"", "json entries:4"},
        {"/list/00/x", "the file has nothing at '/list/00/x'"},
        {"/n", "the file has a number at '/n'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text_equal(outline(file, (struct load_options){.collection = cases[i][0]}),
                          quoted(cases[i][1]));
}

static void remembered_places_stand(void **state)
{
    (void)state;
    const struct load_options options = {.places = "[[\"/a/t\",\"t\",{}]]"};
    assert_text_equal(outline("{'a': {'t': {'k': 1}}}", options), TEXT("json t:1"));
    assert_text_equal(outline("{'t': [{}], 'a': {'t': {}}}", options), TEXT("json %2Ft:1 t:0"));
    assert_text_equal(outline("{}", options), TEXT("json t:0"));
    assert_text_equal(outline("{'a': null}", options), TEXT("json t:0"));
}

/* Writes {"data": {"items": {KEY: {"n": VALUE}, ...}}} as a serializer would. 0 is no member. */
static struct text store_write(const struct json_layout *layout, const char *const keys[],
                               const size_t values[], size_t count)
{
    CLEANUP(buffer_release) struct buffer text = buffer_of(TEXT("{\"v\":1,\"data\":{\"items\":{"));
    const char *comma = "";
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0)
            continue;
        buffer_add_string(&text, comma);
        json_quote(&text, text_of(keys[i]));
        buffer_printf(&text, ":{\"n\":%zu}", values[i]);
        comma = ",";
    }
    buffer_add_string(&text, "}}}");
    struct buffer out = {0};
    json_render(&out, buffer_text(&text), layout, 0);
    return kept_buffer(&out);
}

static void edits_give_what_the_owner_would_write(void **state)
{
    (void)state;
    static const char *const keys[] = {"1", "", "a/b", "..", "100%", "a\"b\\", "é", "x\ny", "~0"};
    const struct json_layout layouts[] = {JSON_LAYOUT_COMPACT,
                                          JSON_LAYOUT_INDENTED,
                                          {"", "", "", ", ", ": ", JSON_SPELLING_KEPT},
                                          {"\r\n", "\t", "", ", ", ": ", JSON_SPELLING_KEPT}};
    struct random random = random_start();
    for (size_t trial = random_trials(500, 20000); trial > 0; trial--) {
        const struct json_layout *const layout = &RANDOM_PICK(&random, layouts);
        const size_t old_count = random_below(&random, COUNT_OF(keys));
        size_t values[COUNT_OF(keys)] = {0};
        for (size_t i = 0; i < old_count; i++)
            values[i] = 1 + random_below(&random, 3);
        struct error error;
        CLEANUP(image_drop) struct image *image = NULL;
        assert_int_equal(image_load_text(store_write(layout, keys, values, old_count),
                                         &(struct load_options){.collection = "/data/items"},
                                         &image, &error),
                         0);
        struct collection *const items = image->collections;
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            values[i] = random_below(&random, 4);
            CLEANUP(buffer_release) struct buffer value = {0};
            buffer_printf(&value, "{ \"n\" : %zu }", values[i]);
            if (i < old_count && values[i] == 0) {
                collection_strike(items, i);
            } else if (i < old_count) {
                assert_int_equal(collection_replace(items, i, buffer_text(&value), false, &error),
                                 0);
            } else if (values[i] > 0) {
                assert_int_equal(collection_add(items, buffer_text(&value), &error), 0);
                assert_true(entry_name_as(items->items[items->count - 1].entry,
                                          name_encode(text_of(keys[i]), ".json").string, NULL,
                                          &items->identity, &items->layout));
            }
        }
        collection_sweep(items);
        assert_text_equal(rendered(image), store_write(layout, keys, values, COUNT_OF(keys)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collections_are_found_where_there_were_none),
        cmocka_unit_test(a_pointer_chooses),
        cmocka_unit_test(remembered_places_stand),
        cmocka_unit_test(edits_give_what_the_owner_would_write),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
