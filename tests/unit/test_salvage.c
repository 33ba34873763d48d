#include "backend/file/serialize.h"
#include "ops/recover/salvage.h"
#include "support/disk.h"
#include "support/random.h"

#include <stdlib.h>

static const char *const SAMPLES[] = {
    "entryfs.json", "choff.json",      "forge.json", "jotter.json",      "chatgpt.json",
    "claude.json",  "open-webui.json", "lowdb.json", "mcp-memory.jsonl", "fine-tuning.jsonl",
};

/* A store, and where its entries lie in its text. */
struct original {
    struct text text;
    struct image *image;
    struct load_options options;
    struct text entries[16];
    size_t count;
    size_t passed;
};

static void original_release(struct original *original)
{
    image_drop(&original->image);
}

static void piece_note(void *context, const struct piece *piece)
{
    struct original *const original = context;
    assert_true(original->count < COUNT_OF(original->entries));
    if (piece->item)
        original->entries[original->count++] =
            (struct text){original->text.data + original->passed, piece->text.size};
    original->passed += piece->text.size;
}

static struct original original_of(struct text text, const char *name)
{
    struct original original = {.text = text, .options.file_name = name};
    assert_int_equal(image_load_text(text, &original.options, &original.image, &(struct error){0}),
                     0);
    image_walk(original.image, piece_note, &original);
    return original;
}

static void entry_list(void *context, const struct piece *piece)
{
    if (piece->item) {
        buffer_add(context, piece->text);
        buffer_add_byte(context, '|');
    }
}

/* The salvaged entries must be exactly those that lie outside [from, to). */
static void assert_salvages(const struct original *original, struct text damaged,
                            const struct image *model, size_t from, size_t to)
{
    CLEANUP(buffer_release) struct buffer expected = {0}, actual = {0};
    for (size_t i = 0; i < original->count; i++) {
        const size_t start = (size_t)(original->entries[i].data - original->text.data);
        if (start + original->entries[i].size <= from || start >= to)
            entry_list(&expected, &(struct piece){original->entries[i], NULL, &(struct item){0}});
    }
    CLEANUP(salvage_release) struct salvage salvage = {0};
    const int result =
        salvage_text(&salvage, damaged, model, &original->options, &(struct error){0});
    if (result == 0)
        image_walk(salvage.image, entry_list, &actual);
    if ((result != 0 && result != -ENODATA) ||
        !text_equal(buffer_text(&actual), buffer_text(&expected)))
        test_fail("%s, damaged from %zu to %zu, %s a model:\n got %s\nwant %s",
                  original->options.file_name, from, to, model ? "with" : "without",
                  buffer_string(&actual), buffer_string(&expected));
}

/* Every offset of a short text; of a long one too under ENTRYFS_TEST_LONG. */
static size_t stride_for(const struct original *original)
{
    return random_trials(1 + original->text.size / 500, 1);
}

static void cuts_try(const struct original *original)
{
    for (size_t cut = 0; cut <= original->text.size; cut += stride_for(original)) {
        const struct text front = {original->text.data, cut};
        assert_salvages(original, front, NULL, cut, SIZE_MAX);
        assert_salvages(original, front, original->image, cut, SIZE_MAX);
    }
}

static void holes_try(const struct original *original, size_t size)
{
    CLEANUP(buffer_release) struct buffer damaged = {0};
    for (size_t from = 0; from + size <= original->text.size; from += stride_for(original)) {
        damaged.size = 0;
        buffer_add(&damaged, original->text);
        memset(damaged.data + from, 0, size);
        assert_salvages(original, buffer_text(&damaged), original->image, from, from + size);
    }
}

static void every_sample_cut_anywhere(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        CLEANUP(original_release)
        struct original original = original_of(sample_read(SAMPLES[i]), SAMPLES[i]);
        cuts_try(&original);
    }
}

static void every_sample_with_a_hole_anywhere(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        CLEANUP(original_release)
        struct original original = original_of(sample_read(SAMPLES[i]), SAMPLES[i]);
        holes_try(&original, 1);
        holes_try(&original, 90);
    }
}

#define TREE(id)                                                                                   \
    "{\"id\":" id ",\"text\":\"},{\\\"id\\\":8,\\\"text\\\":\\\"\\\",\\\"kids\\\":[]},{\","        \
    "\"kids\":[{\"id\":91,\"text\":\"\",\"kids\":[]},{\"id\":92,\"text\":\"\",\"kids\":[]}]}"

static void what_is_nested_or_quoted_is_no_entry(void **state)
{
    (void)state;
    static const char *const stores[][2] = {
        {"array.json", "[" TREE("1") "," TREE("2") "," TREE("3") "]"},
        {"object.json", "{\"trees\":[" TREE("1") "," TREE("2") "," TREE("3") "],\"v\":1}"},
        {"rows.json", "[\n" TREE("1") ",\n" TREE("2") ",\n" TREE("3") "\n]\n"},
        {"lines.jsonl", TREE("1") "\n" TREE("2") "\n" TREE("3") "\n"},
    };
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        CLEANUP(original_release)
        struct original original = original_of(text_of(stores[i][1]), stores[i][0]);
        cuts_try(&original);
        if (original.image->shape != SHAPE_LINES)
            holes_try(&original, 7);
    }
}

static struct text salvaged(struct text text)
{
    CLEANUP(salvage_release) struct salvage salvage = {0};
    struct buffer out = {0};
    struct error error = {0};
    if (salvage_text(&salvage, text, NULL, &(struct load_options){0}, &error) < 0)
        return text_of(kept_printf("%s", error.message));
    image_render(salvage.image, &out);
    return kept_buffer(&out);
}

static void slips_of_the_hand_cost_one_entry_at_most(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[{\"id\":1},{\"id\":2,},{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"[{\"id\":1},{\"id\":2},]", "[{\"id\":1},{\"id\":2}]"},
        {"[{\"id\":1}{\"id\":2}]", "[{\"id\":1},{\"id\":2}]"},
        {"[{\"id\":1},{\"id\":\"2},{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"[{\"id\":1},{\"id\":2,{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"[{\"id\":1},\"id\":2},{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"[{\"id\":1},{\"id\":2,\"m\":{}},\"t\":0},{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"[{\"id\":1},{\"id\":\"a {\"id\":9} b\"},{\"id\":3}]", "[{\"id\":1},{\"id\":3}]"},
        {"```json\n[{\"id\":1}]\n```\n", "[{\"id\":1}]\n"},
        {"{\"a\":[{\"id\":1},{x},{\"id\":3}],\"k\":{\"v\":2}}\n",
         "{\"a\":[{\"id\":1},{\"id\":3}],\"k\":{\"v\":2}}\n"},
        {"{\"a\":[{\"id\":1}],\"k\":[7]}\"id\":2}],\"k\":[8]}", "{\"a\":[{\"id\":1}],\"k\":[7]}"},
        {"{\"v\":NaN,\"a\":[{\"id\":1}],\"k\":7}", "{\"a\":[{\"id\":1}],\"k\":7}"},
        {"{\"a\":[{\"id\":1}],\"n\":12", "{\"a\":[{\"id\":1}]}"},
        {"[\n  {\n    \"id\": 1\n  },\n  {\n    \"id\": 2,\n    \"t\": [\n  {\n    \"id\": 3\n  "
         "}\n]\n",
         "[\n  {\n    \"id\": 1\n  },\n  {\n    \"id\": 3\n  }\n]\n"},
        {"{\"id\":1}\n{\"id\":\n{\"id\":3}\n", "{\"id\":1}\n{\"id\":3}\n"},
        {"{\"id\":1}\r\n{\"id\":\"cu{\"id\":3}\r\n", "{\"id\":1}\r\n{\"id\":3}\r\n"},
        {"{\"id\":1}{\"id\":2}\n{\"id\":3}\n", "{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n"},
        {"\xef\xbb\xbf[{\"id\":1},{", "\xef\xbb\xbf[{\"id\":1}]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(salvaged(text_of(cases[i][0])), cases[i][1]);
}

static void a_lost_ending_is_that_of_a_new_store(void **state)
{
    (void)state;
    const struct text whole = sample_read("jotter.json");
    assert_text_equal(salvaged((struct text){whole.data, whole.size - 7}), whole);
    const struct text choff = sample_read("choff.json");
    const struct text front = text_between(choff.data, text_find(choff, TEXT("\"deletedEntries")));
    assert_text(salvaged(front), kept_printf("%.*s\"deletedEntries\": [],\n  \"metadata\": {\n"
                                             "    \"totalWrites\": 0\n  }\n}",
                                             (int)front.size, front.data));
}

/* It is first read as the remembered format's object, and then once more as an array. */
static void a_chat_is_found_where_another_format_was_remembered(void **state)
{
    (void)state;
    const struct text text = TEXT("x{\"uuid\": \"a\", \"chat_messages\": []}, "
                                  "{\"uuid\": \"b\", \"chat_messages\": []}]");
    const struct load_options options = {.remembered = format_find("entryfs")};
    CLEANUP(salvage_release) struct salvage salvage = {0};
    assert_int_equal(salvage_text(&salvage, text, NULL, &options, &(struct error){0}), 0);
    assert_string_equal(salvage.image->format->name, "claude");
    CLEANUP(buffer_release) struct buffer out = {0};
    image_render(salvage.image, &out);
    assert_contains(buffer_text(&out), "{\"uuid\": \"b\", \"chat_messages\": []}");
}

/* Reading any of these again from each bracket would take minutes. */
static void hostile_texts_take_linear_time(void **state)
{
    (void)state;
    static const char *const units[] = {"{\"a\":",      "{\"a\":[", ",\"", "{\"",       " ",
                                        "\n  {\"a\":[", "\"\\",     "\n{", "{\"a\":1}", "\n"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (size_t lines = 0; lines < 2; lines++) {
            CLEANUP(buffer_release) struct buffer text = {0};
            buffer_add_string(&text,
                              lines ? "{\"id\":1}\n{\"id\":2}\nx" : "{\"a\":[\n  {\"id\":1},x");
            while (text.size < random_trials(1 << 19, 4 << 20))
                buffer_add_string(&text, units[i]);
            assert_contains(salvaged(buffer_text(&text)), "{\"id\":1}");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_sample_cut_anywhere),
        scratch_test(every_sample_with_a_hole_anywhere),
        scratch_test(what_is_nested_or_quoted_is_no_entry),
        scratch_test(slips_of_the_hand_cost_one_entry_at_most),
        scratch_test(a_lost_ending_is_that_of_a_new_store),
        scratch_test(a_chat_is_found_where_another_format_was_remembered),
        scratch_test(hostile_texts_take_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
