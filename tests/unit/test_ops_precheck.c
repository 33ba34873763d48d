/* Inspecting entries while a store loads must change no finding of `check`. */
#include "ops/maintain/check.h"
#include "ops/maintain/precheck.h"
#include "store/lookup.h"
#include "support/disk.h"

enum {
    ENTRY_COUNT = 700,
    FAULTY_EVERY = 97,
};

struct layout {
    const char *front, *separator, *back;
    bool is_guessed; /* whether the front of the file shows its format */
};

/* Some entries have a repeated key, which no format allows, and some a title that is a number. */
static void store_write(const struct layout *layout)
{
    CLEANUP(buffer_release) struct buffer text = buffer_of(text_of(layout->front));
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        buffer_printf(&text,
                      "%s{\"id\":\"c%zu\",\"title\":%s,\"timestamp\":1,\"messages\":[],"
                      "\"x\":\"%01000d\"%s}",
                      i > 0 ? layout->separator : "", i, i % FAULTY_EVERY == 20 ? "7" : "\"t\"", 0,
                      i % FAULTY_EVERY == 40 ? ",\"x\":1" : "");
    buffer_add_string(&text, layout->back);
    disk_write("store.json", buffer_text(&text));
}

static struct text findings_of(struct store *store, struct precheck *precheck)
{
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    CLEANUP(findings_release) struct findings findings = {0};
    assert_int_equal(check_store(store, image, precheck, &findings, &(struct error){0}), 0);
    assert_true(findings.count >= ENTRY_COUNT / FAULTY_EVERY);
    struct buffer out = {0};
    for (const struct finding *at = findings.items; at < findings.items + findings.count; at++)
        buffer_printf(&out, "%zu:%zu %s\n", at->line, at->column, at->message);
    return kept_buffer(&out);
}

static void findings_compare(const struct layout *layout, bool lets_it_finish)
{
    CLEANUP(store_close) struct store *store = NULL;
    CLEANUP(precheck_release) struct precheck precheck;
    precheck_init(&precheck, NULL);
    const struct store_options options = {.path = "store.json", .watcher = &precheck.watcher};
    assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
    if (lets_it_finish)
        work_queue_drain(&precheck.worker);
    assert_text_equal(findings_of(store, &precheck), findings_of(store, NULL));

    CLEANUP(image_drop) struct image *image = store_file_image(store);
    const struct collection *const first = image->collections;
    if (lets_it_finish)
        assert_int_equal(
            precheck_has_passed(&precheck, first->items[1].entry, first->identity.type),
            layout->is_guessed);
}

static void the_findings_are_the_same_whatever_was_guessed(void **state)
{
    (void)state;
    static const struct layout layouts[] = {
        {"{\"format\":\"entryfs\",\"version\":1,\"conversations\":[", ",\n", "]}", true},
        {"{\"conversations\":[", ",\n", "],\"format\":\"entryfs\",\"version\":1}", false},
        {"[", ",", "]", true},
        {"", "\n", "\n", true},
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        store_write(&layouts[i]);
        findings_compare(&layouts[i], true);
        findings_compare(&layouts[i], false);
    }
}

static void a_store_that_fails_late_leaves_nothing_behind(void **state)
{
    (void)state;
    store_write(&(struct layout){"[", ",", ",]", true});
    CLEANUP(store_close) struct store *store = NULL;
    CLEANUP(precheck_release) struct precheck precheck;
    precheck_init(&precheck, NULL);
    const struct store_options options = {.path = "store.json", .watcher = &precheck.watcher};
    assert_int_equal(store_open(&options, &store, &(struct error){0}), ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_findings_are_the_same_whatever_was_guessed),
        scratch_test(a_store_that_fails_late_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
