/* Every format's sample as people save it: as a store, as a file to import, and as an entry. */
#include "support/mount.h"
#include "support/variation.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>

static const char *const SAMPLES[] = {
    "entryfs.json",  "choff.json",  "forge.json",         "jotter.json", "mcp-memory.jsonl",
    "chatgpt.json",  "claude.json", "open-webui.json",    "lowdb.json",  "fine-tuning.jsonl",
    "deepseek.json", "grok.json",   "gemini-takeout.json"};

static bool is_lines(const char *sample)
{
    return text_ends_with(text_of(sample), TEXT(".jsonl"));
}

/*
 * Each line of each transcript, after its file's name. They are sorted, since an entry without
 * messages is shown in the order of its keys.
 */
static struct text transcripts(const char *directory)
{
    const struct text text = shell_output("cd '%s/.text' && grep -r . | LC_ALL=C sort", directory);
    assert_contains(text, ".md:# ");
    return text;
}

static void surroundings_set(const char *locale, const char *zone)
{
    assert_int_equal(setenv("LC_ALL", locale, 1), 0);
    assert_int_equal(setenv("TZ", zone, 1), 0);
}

static void a_store_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    const char *const path = "mes données 潮.JSON";
    struct mount *const varied = mount_declare(path, "my mount", "ro");
    for (size_t s = 0; s < COUNT_OF(SAMPLES); s++) {
        const char *const sample = SAMPLES[s];
        surroundings_set("C.UTF-8", "UTC0");
        sample_copy(sample, sample);
        struct mount *const mount = mount_store(sample, "mnt", "ro");
        const struct text clean = transcripts("mnt");
        mount_stop(mount);

        surroundings_set("C", "XYZ-13:45");
        for (size_t i = 0; i < VARIATION_COUNT; i++) {
            print_message("%s: %s\n", sample, VARIATIONS[i].name);
            disk_write(path,
                       variation_apply(&VARIATIONS[i], sample_read(sample), is_lines(sample)));
            mount_start(varied);
            assert_text_equal(transcripts("my mount"), clean);
            mount_stop(varied);
            assert_contains(shell_output("entryfs import --dry-run %s '%s'", sample, path),
                            "Would add 0, update 0 ");
        }
    }
}

static const char *first_entry(void)
{
    glob_t found;
    assert_int_equal(glob("mnt/*/*.json", 0, NULL, &found), 0);
    const char *const path = kept_printf("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* Without the time of the last commit, which choff keeps. */
static struct text store_read(const char *path)
{
    const struct text text = disk_read(path);
    const char *const stamp = text_find(text, TEXT("\"lastModified\""));
    return stamp ? kept_replace(text, kept_printf("%.42s", stamp), "") : text;
}

static void an_entry_is_stored_the_same_however_it_was_saved(void **state)
{
    (void)state;
    surroundings_set("C", "XYZ-13:45");
    for (size_t s = 0; s < COUNT_OF(SAMPLES); s++) {
        const char *const sample = SAMPLES[s];
        sample_copy(sample, sample);
        struct mount *const mount = mount_store(sample, "mnt", "sync");
        const char *const path = first_entry();
        const struct text original = disk_read(path);
        const struct text edited =
            kept_replace(original, "{", "{\"x\": \"Зима 潮 مدّ 👩‍🔧\",");
        disk_write(path, edited);
        const struct text stored = store_read(sample), clean = transcripts("mnt");

        for (size_t i = 0; i < VARIATION_COUNT; i++) {
            const struct variation *const variation = &VARIATIONS[i];
            print_message("%s: %s\n", sample, variation->name);
            const struct text saved = variation_apply(variation, edited, false);
            disk_write(path, original);
            disk_write(path, saved);
            if (variation->reverses)
                assert_text_equal(transcripts("mnt"), clean);
            else
                assert_file(path, saved);
            if (!variation->reverses && !variation->escapes)
                assert_text_equal(store_read(sample), stored);
        }
        assert_contains(shell_output("entryfs search mnt 'ЗИМА 潮' --paths"), strrchr(path, '/'));
        mount_stop(mount);
    }
}

static void message_check(struct text message, const char *file, const struct near_miss *miss)
{
    assert_contains(message, kept_printf("%s%s", file, miss->place));
    assert_contains(message, miss->cause);
}

static void a_store_that_is_nearly_json_gets_its_cause_and_place(void **state)
{
    (void)state;
    static const char *const commands[] = {"mount near.json mnt", "import new.json near.json"};
    mount_require();
    mount_declare("near.json", "mnt", NULL);
    for (size_t s = 0; s < COUNT_OF(SAMPLES); s++) {
        const char *const sample = SAMPLES[s];
        struct near_miss misses[NEAR_MISS_COUNT];
        near_misses_make(sample_read(sample), misses);
        for (size_t i = 0; i < NEAR_MISS_COUNT; i++) {
            disk_write("near.json", misses[i].text);
            const struct outcome outcome = shell_run("entryfs %s", commands[(s + i) % 2]);
            if (outcome.status != 1)
                test_fail("%s was taken despite: %s", sample, misses[i].cause);
            message_check(outcome.err, "near.json", &misses[i]);
            assert_file("near.json", misses[i].text);
        }
    }
}

static void a_broken_line_is_blamed_on_the_right_thing(void **state)
{
    (void)state;
    const struct near_miss misses[] = {
        {TEXT("{\"a\":1},\n{\"a\":2}\n"), "a trailing comma", ":1:8: "},
        {TEXT("{\"a\":1}\n{\"a\":2\n{\"a\":3}\n"), "may be cut off", ":3:1: "},
        {TEXT("{\"a\":1}\n{\"a\":2,\n{\"a\":3}\n"), "may be cut off", ":3:1: "},
        {TEXT("{\n\"a\":1\n}\n{\n\"a\":2\n}\n"), "exactly one line", ":4:1: "},
    };
    for (size_t i = 0; i < COUNT_OF(misses); i++) {
        disk_write("near.jsonl", misses[i].text);
        message_check(shell_run("entryfs check near.jsonl 2>&1").out, "near.jsonl", &misses[i]);
    }
}

static void an_entry_that_is_nearly_json_gets_its_cause_and_place(void **state)
{
    (void)state;
    for (size_t s = 0; s < COUNT_OF(SAMPLES); s++) {
        const char *const sample = SAMPLES[s];
        sample_copy(sample, sample);
        struct mount *const mount = mount_store(sample, "mnt", NULL);
        const char *const path = first_entry();
        struct near_miss misses[NEAR_MISS_COUNT];
        near_misses_make(disk_read(path), misses);
        for (size_t i = 0; i < NEAR_MISS_COUNT; i++) {
            assert_int_equal(disk_try_write(path, misses[i].text), -EBADMSG);
            message_check(shell_output("grep -hF '%s' mnt/.rejected/*.why", misses[i].cause),
                          strrchr(path, '/'), &misses[i]);
        }
        mount_stop(mount);
        assert_file(sample, sample_read(sample));
    }
}

static void a_time_means_the_same_in_every_spelling(void **state)
{
    (void)state;
    static const char *const times[] = {
        "\"2026-02-28T23:30:00Z\"",
        "\"2026-02-28t23:30:00.000000z\"",
        "\"2026-02-28 23:30:00\"",
        "\"2026-03-01T05:00:00+05:30\"",
        "\"2026-03-01 00:30+0100\"",
        "\"2026-02-28 23:30:00 UTC\"",
        "1772321400",
        "1772321400.0",
        "1.7723214e9",
        "1772321400000",
        "\"1772321400\"",
    };
    surroundings_set("C", "XYZ-13:45");
    disk_write("store.jsonl", TEXT(""));
    mount_store("store.jsonl", "mnt", "format=jsonl");
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        disk_write(kept_printf("mnt/entries/%zu.json", i),
                   text_of(kept_printf("{\"created_at\": %s}", times[i])));
        assert_contains(disk_read(kept_printf("mnt/.text/entries/%zu.md", i)),
                        "\n2026-02-28 23:30 UTC\n");
    }
    assert_text(disk_list("mnt/.by/date"), "2026-02");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_store_reads_the_same_however_it_was_saved),
        mount_test(an_entry_is_stored_the_same_however_it_was_saved),
        mount_test(a_store_that_is_nearly_json_gets_its_cause_and_place),
        mount_test(a_broken_line_is_blamed_on_the_right_thing),
        mount_test(an_entry_that_is_nearly_json_gets_its_cause_and_place),
        mount_test(a_time_means_the_same_in_every_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
