/* Merging random files whose ids repeat or are missing, the limit on bytes, and reading a table. */
#include "backend/file/serialize.h"
#include "model/naming.h"
#include "ops/transfer/import.h"
#include "ops/transfer/read_inputs.h"
#include "support/disk.h"
#include "support/random.h"

static struct text lines_draw(struct random *random, size_t least)
{
    struct buffer text = {0};
    for (size_t left = least + random_below(random, 7); left > 0; left--) {
        buffer_add_byte(&text, '{');
        if (!random_one_in(random, 3))
            buffer_printf(&text, "\"id\":%zu,", random_below(random, 3));
        buffer_printf(&text, "\"updated\":%zu,", 1700000000 + random_below(random, 3));
        buffer_printf(&text, "\"text\":%zu}\n", random_below(random, 2));
    }
    return kept_buffer(&text);
}

static struct image *store_of(struct text text)
{
    struct error error = {0};
    struct image *image = NULL;
    const struct load_options options = {.forced = format_find("jsonl")};
    assert_int_equal(image_load_text(text, &options, &image, &error), 0);
    assert_int_equal(image_name(image, NULL, &error), 0);
    return image;
}

/* Imports in.jsonl, and gives the store's new text. */
static struct text merged(struct text store, bool replaces, struct import_tally *tally)
{
    struct error error = {0};
    CLEANUP(image_drop) struct image *present = store_of(store), *next = NULL;
    CLEANUP(import_sources_release) struct import_sources sources = {0};
    const struct import_rules rules = {.replaces = replaces};
    assert_int_equal(read_inputs(&sources, "in.jsonl", "in.jsonl", &error), 0);
    CLEANUP(import_result_release) struct import_result result = {0};
    assert_int_equal(import_merge(present, &sources, &rules, &next, &result, &error), 0);
    *tally = result.tally;
    assert_int_equal(next != NULL, tally->added + tally->updated > 0);
    struct buffer text = {0};
    image_render(next ? next : present, &text);
    return kept_buffer(&text);
}

static size_t occurrences(struct text text, struct text line)
{
    size_t count = 0;
    for (const char *at; (at = text_find(text, line)); count++)
        text = text_between(at + line.size, text_end(text));
    return count;
}

static void a_second_run_changes_nothing(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t left = random_trials(1000, 50000); left > 0; left--) {
        const struct text incoming = lines_draw(&random, 1), store = lines_draw(&random, 0);
        const bool replaces = random_one_in(&random, 2);
        disk_write("in.jsonl", incoming);
        struct import_tally tally;
        const struct text once = merged(store, replaces, &tally);
        assert_int_equal(occurrences(once, TEXT("\n")),
                         occurrences(store, TEXT("\n")) + tally.added);
        for (const char *at = incoming.data; replaces && *at; at = strchr(at, '\n') + 1) {
            const struct text line = text_between(at, strchr(at, '\n'));
            assert_true(occurrences(once, line) >= occurrences(incoming, line));
        }
        assert_text_equal(merged(once, replaces, &tally), once);
        assert_int_equal(tally.skipped, occurrences(incoming, TEXT("\n")));
        assert_text_equal(merged(TEXT(""), replaces, &tally), incoming);
    }
}

static void the_limit_holds_for_all_files_together(void **state)
{
    (void)state;
    disk_write("in.jsonl", TEXT("{\"id\":1}\n"));
    struct error error = {0};
    CLEANUP(import_sources_release) struct import_sources sources = {.bytes = IMAGE_SIZE_MAX - 9};
    assert_int_equal(read_inputs(&sources, "in.jsonl", "in.jsonl", &error), 0);
    assert_int_equal(read_inputs(&sources, "in.jsonl", "in.jsonl", &error), -EFBIG);
    assert_contains(text_of(error.message), "limit of 4 GiB");
}

static ssize_t endless_read(void *context, void *data, size_t size)
{
    (void)context;
    memset(data, ' ', size);
    return (ssize_t)size;
}

static void the_limit_stops_a_stream_of_unknown_size(void **state)
{
    (void)state;
    struct error error = {0};
    CLEANUP(import_sources_release) struct import_sources sources = {.bytes = IMAGE_SIZE_MAX - 9};
    assert_int_equal(
        import_sources_read(&sources, "pipe", &(struct byte_reader){endless_read, NULL}, &error),
        -EFBIG);
    assert_string_equal(error.file, "pipe");
    assert_contains(text_of(error.message), "limit of 4 GiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_second_run_changes_nothing),
        scratch_test(the_limit_holds_for_all_files_together),
        scratch_test(the_limit_stops_a_stream_of_unknown_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
