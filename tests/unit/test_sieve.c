/* Leaving sound entries out while a store loads must change no finding of `check`. */
#include "backend/file/sieve/sieve.h"
#include "backend/file/sieve/verdicts.h"
#include "base/file.h"
#include "ops/maintain/check.h"
#include "store/lookup.h"
#include "support/disk.h"
#include "support/random.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    ENTRY_COUNT = 1500, /* of about 1 KB, so that two threads have work */
};

struct layout {
    const char *front, *separator, *back;
    bool is_guessed; /* whether the front of the file shows its format */
};

static const struct layout LAYOUTS[] = {
    {"{\"format\":\"entryfs\",\"version\":1,\"conversations\":[", ",\n", "]}", true},
    {"{\"format\":\"entryfs\",\"conversations\":[", ",", "],\"version\":1,\"version\":1}", true},
    {"{\"conversations\":[", ",\n", "],\"format\":\"entryfs\",\"version\":1}", false},
    {"\xef\xbb\xbf[\r\n", ",\r\n", "]", true},
    {"", "\n", "\n", true},
};

/* `more` follows its last member. What is nested, and the text, look like entries too. */
static void entry_add(struct buffer *out, size_t id, const char *more)
{
    buffer_printf(out,
                  "{\"id\":\"c%zu\",\"timestamp\":1,\"messages\":[],\"n\":[{},{\"id\":\"n\"},{}],"
                  "\"x\":\"é},{\\\"},{%0900d\"%s}",
                  id, 0, more);
}

/* With `odd` in place of the entry that has this number. */
static void store_write(const struct layout *layout, size_t number, const char *odd)
{
    CLEANUP(buffer_release) struct buffer text = buffer_of(text_of(layout->front));
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        buffer_add_string(&text, i > 0 ? layout->separator : "");
        if (i == number)
            buffer_add_string(&text, odd);
        else
            entry_add(&text, i, i % 97 == 20 ? ",\"title\":7" : i % 97 == 40 ? ",\"x\":1" : "");
    }
    buffer_add_string(&text, layout->back);
    disk_write("store.json", buffer_text(&text));
}

static struct text report_of(struct omissions *omissions)
{
    const struct store_options options = {.path = "store.json", .omissions = omissions};
    CLEANUP(store_close) struct store *store = NULL;
    struct buffer out = {0};
    struct error error = {0};
    if (store_open(&options, &store, &error) < 0) {
        error_format(&error, &out);
        return kept_buffer(&out);
    }
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    CLEANUP(findings_release) struct findings findings = {0};
    assert_int_equal(check_store(store, image, omissions, &findings, &error), 0);
    struct store_status status;
    store_status(store, &status);
    buffer_printf(&out, "%s %zu %zu\n", image->format->name, (size_t)status.pending_size,
                  image_count_entries(image) + (omissions ? omissions->entry_count : 0));
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *const at = &findings.items[i];
        buffer_printf(&out, "%zu:%zu %s %s\n", at->line, at->column, at->name ? at->name : "",
                      at->message);
    }
    return kept_buffer(&out);
}

/* Returns how many entries were left out. */
static size_t reports_compare(void)
{
    CLEANUP(omissions_release) struct omissions omissions = {0};
    assert_text_equal(report_of(&omissions), report_of(NULL));
    return omissions.entry_count;
}

static void the_findings_are_the_same_whatever_was_guessed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        store_write(&LAYOUTS[i], 700, "7");
        if (LAYOUTS[i].is_guessed)
            assert_in_range(reports_compare(), ENTRY_COUNT / 2, ENTRY_COUNT);
        else
            assert_int_equal(reports_compare(), 0);
    }
}

static void twins_are_found_wherever_they_stand(void **state)
{
    (void)state;
    static const size_t places[][2] = {{3, 900}, {600, 1400}, {ENTRY_COUNT - 1, 900}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        CLEANUP(buffer_release) struct buffer twin = {0};
        entry_add(&twin, places[i][1], "");
        store_write(LAYOUTS, places[i][0], buffer_string(&twin));
        assert_non_null(text_find(report_of(NULL), TEXT("another entry has this id")));
        reports_compare();
    }
}

static void an_entry_may_be_larger_than_a_window(void **state)
{
    (void)state;
    CLEANUP(buffer_release) struct buffer more = {0}, large = {0};
    buffer_printf(&more, ",\"y\":\"%01200000d\"", 0);
    entry_add(&large, 500, buffer_string(&more));
    store_write(LAYOUTS, 500, buffer_string(&large));
    assert_in_range(reports_compare(), ENTRY_COUNT / 2, ENTRY_COUNT);
}

/* A thread that starts within that entry takes its points for entries. */
static void the_search_gives_up_among_small_nested_objects(void **state)
{
    (void)state;
    enum {
        POINT_COUNT = 300000
    };
    CLEANUP(buffer_release) struct buffer text = buffer_of(TEXT("[{\"points\":[{}"));
    for (size_t i = 0; i < POINT_COUNT; i++)
        buffer_add_string(&text, ",{\"x\":1}");
    buffer_add_string(&text, "]}]");
    disk_write("store.json", buffer_text(&text));
    CLEANUP(fd_close) int fd = open("store.json", O_RDONLY);
    struct verdicts verdicts = {0};
    verdicts_find(&(struct verdict_search){.fd = fd,
                                           .begin = 100,
                                           .end = text.size,
                                           .identity.type = format_generic(SHAPE_ARRAY)->types,
                                           .separator = TEXT(","),
                                           .usual_size = 1000},
                  &verdicts);
    free(verdicts.items);
    assert_in_range(verdicts.count, 1, POINT_COUNT / 10);
}

static void a_last_line_may_be_unfinished(void **state)
{
    (void)state;
    store_write(&(struct layout){"", "\n", "\n{\"id\":", true}, SIZE_MAX, NULL);
    reports_compare();
}

/* Naming by aliases needs every entry's digest. */
static void a_store_with_aliases_is_loaded_in_full(void **state)
{
    (void)state;
    for (size_t id = 600; id <= 601; id++) {
        CLEANUP(buffer_release) struct buffer entry = {0};
        entry_add(&entry, id, "");
        store_write(LAYOUTS, 600, buffer_string(&entry));
        struct store *store = NULL;
        const struct store_options options = {.path = "store.json", .access = STORE_WRITE};
        assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
        store_close(&store);
        assert_int_equal(reports_compare() > 0, id == 600);
    }
}

static void damage_anywhere_is_reported_alike(void **state)
{
    (void)state;
    static const char likely[] = "\"\\\n:,{}[]0 \xff";
    struct random random = random_start();
    for (size_t trial = random_trials(10, 2000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer entry = {0};
        const size_t number = random_below(&random, ENTRY_COUNT);
        entry_add(&entry, number, "");
        entry.data[random_below(&random, 90)] = likely[random_below(&random, sizeof likely - 1)];
        store_write(&RANDOM_PICK(&random, LAYOUTS), number, buffer_string(&entry));
        reports_compare();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_findings_are_the_same_whatever_was_guessed),
        scratch_test(twins_are_found_wherever_they_stand),
        scratch_test(an_entry_may_be_larger_than_a_window),
        scratch_test(the_search_gives_up_among_small_nested_objects),
        scratch_test(a_last_line_may_be_unfinished),
        scratch_test(a_store_with_aliases_is_loaded_in_full),
        scratch_test(damage_anywhere_is_reported_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
