/* Salvage of stores with several faults, and of stores that were written more than once. */
#include "backend/file/serialize.h"
#include "ops/recover/salvage.h"
#include "support/damage.h"
#include "support/disk.h"
#include "support/random.h"

static struct text salvaged(const char *text, const char *name, const char *earlier)
{
    const struct load_options options = {.file_name = name};
    CLEANUP(image_drop) struct image *reference = NULL;
    CLEANUP(salvage_release) struct salvage salvage = {0};
    struct error error = {0};
    if ((earlier && image_load_text(text_of(earlier), &options, &reference, &error) < 0) ||
        salvage_text(&salvage, text_of(text), reference, &options, &error) < 0)
        return text_of(kept_printf("%s", error.message));
    struct buffer out = {0};
    image_render(salvage.image, &out);
    return kept_buffer(&out);
}

static size_t random_choose(void *context, size_t limit)
{
    return random_below(context, limit);
}

static void every_whole_entry_is_found_among_several_faults(void **state)
{
    (void)state;
    struct random random = random_start();
    const size_t trials = random_trials(10000, 1000000);
    size_t misguessed = 0;
    for (size_t i = 0; i < trials; i++) {
        CLEANUP(buffer_release) struct buffer report = {0};
        const enum damage_outcome outcome = damage_trial(random_choose, &random, &report);
        if (outcome == DAMAGE_MISREAD)
            test_fail("%s", buffer_string(&report));
        misguessed += outcome == DAMAGE_MISGUESSED;
    }
    print_message("guessed wrong in %zu of %zu stores\n", misguessed, trials);
    assert_true(misguessed <= trials / 250);
}

static void entries_between_two_faults_are_kept(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[\n{\"id\":0,\"n\":\"a \"b\"\"},\n{\"id\":1},\n{\"id\":2,\"n\":\"a "
         "\"b\"\"},\n{\"id\":3}\n]\n",
         "[\n{\"id\":1},\n{\"id\":3}\n]\n"},
        {"[{\"a\":x},{\"b\":1},{\"c\":x},{\"d\":1},{\"e\":", "[{\"b\":1},{\"d\":1}]"},
        {"{\"v\":NaN,\"a\":[{\"id\":1},{x},{\"id\":3},{", "{\"a\":[{\"id\":1},{\"id\":3}]}"},
        {"{\"a\":[{\"id\":1},\"b\":[{\"id\":2}]}", "{\"a\":[{\"id\":1}],\"b\":[{\"id\":2}]}"},
        {"{\"a\":{\"id\":1},{\"id\":2}]}", "{\"a\":[{\"id\":1},{\"id\":2}]}"},
        {"[{\"id\":1},{\"id\":2,\"t\":[\"a\",{\"id\":3},{\"id\":4}]",
         "[{\"id\":1},{\"id\":3},{\"id\":4}]"},
        {"[{\"id\":1},{\"id\":2,\"replies\":[{\"id\":8},{\"id\":9},", "[{\"id\":1}]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(salvaged(cases[i][0], "s.json", NULL), cases[i][1]);
}

#define OLD "{\"_default\": {\"1\": {\"qty\": 2}}}"
#define NEW "{\"_default\": {\"1\": {\"qty\": 3}, \"2\": {\"qty\": 1}}}"

static void an_object_that_was_written_again_stays_one_object(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {OLD OLD, OLD},
        {OLD OLD NEW, NEW},
        {OLD NEW "\n", NEW "\n"},
        {NEW "{\"_default\": {\"1\": {\"qty\": 3}, \"2\": {\"qty\": 1}", NEW},
        {OLD ", \"2\": {\"qty\": 1}}}", OLD},
        {"{\"theme\": \"dark\"}{\"theme\": \"dark\"}", "{\"theme\": \"dark\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_text(salvaged(cases[i][0], "db.json", NULL), cases[i][1]);
        assert_text(salvaged(cases[i][0], "db.json", OLD), cases[i][1]);
    }
    assert_text(salvaged("{\"n\":1}{\"n\":2}", "db.json", "{\"n\":1}"), "{\"n\":2}");
    assert_text(salvaged("{\"n\":1}{\"n\":2}", "log.json", NULL), "{\"n\":1}\n{\"n\":2}");
    assert_text(salvaged(OLD NEW, "log.jsonl", NULL), OLD "\n" NEW);
}

#define FIRST "{\"v\":1,\"notes\":[{\"id\":1}]}"

static void the_entries_of_every_copy_of_a_store_are_kept(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {FIRST "{\"v\":1,\"notes\":[{\"id\":2}]}", "{\"v\":1,\"notes\":[{\"id\":1},{\"id\":2}]}"},
        {FIRST "{\"v\":1,\"notes\":[{\"id\":2}]}{\"v\":1,\"notes\":[{\"id\":3}]}",
         "{\"v\":1,\"notes\":[{\"id\":1},{\"id\":2},{\"id\":3}]}"},
        {FIRST "{\"v\":1,\"notes\":[{\"id\":2},{\"id\":",
         "{\"v\":1,\"notes\":[{\"id\":1},{\"id\":2}]}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_text(salvaged(cases[i][0], "db.json", NULL), cases[i][1]);
        assert_text(salvaged(cases[i][0], "db.json", FIRST), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_whole_entry_is_found_among_several_faults),
        scratch_test(entries_between_two_faults_are_kept),
        scratch_test(an_object_that_was_written_again_stays_one_object),
        scratch_test(the_entries_of_every_copy_of_a_store_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
