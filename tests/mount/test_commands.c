/* mount, unmount, sync, status and check, as a script would run them. */
#include "support/mount.h"

#include <unistd.h>

static void a_store_that_cannot_open_gets_one_line_and_no_change(void **state)
{
    (void)state;
    static const struct {
        const char *making;
        const char *message;
    } cases[] = {
        {"echo hello", "store.json:1:1: this is not JSON"},
        {"echo '{\"format\": \"entryfs\", \"version\": 2, \"notes\": []}'", "version 2 is newer"},
        {"sed 's/\"1.0.0\"/\"2.0.0\"/' " SAMPLES_DIR "/choff.json", "2.0.0"},
        {"head -c 900 " SAMPLES_DIR "/entryfs.json", "recover"},
        {"echo -n '[{\"a\":'; printf '[%.0s' {1..600}", "the limit of 512"},
        {"echo [; truncate -s 5G store.json", "the limit of 4 GiB"},
        {"echo -n '[{\"a\":\"'; head -c 257M /dev/zero | tr '\\0' x; echo '\"}]'", "256 MiB"},
        {":", "-o format="},
    };
    mount_declare("home/store.json", "mnt", NULL);
    const char *const describe = "stat -c '%i %s %y' home/store.json";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shell_output("mkdir -p home && cd home && { %s; } > store.json", cases[i].making);
        const struct text before = shell_output("%s", describe);
        const struct outcome outcome = shell_run("entryfs mount home/store.json mnt");
        assert_int_equal(outcome.status, 1);
        assert_text(outcome.out, "");
        assert_true(text_starts_with(outcome.err, TEXT("entryfs: ")));
        assert_ptr_equal(strchr(outcome.err.data, '\n'), text_end(outcome.err) - 1);
        assert_contains(outcome.err, cases[i].message);
        assert_text_equal(shell_output("%s", describe), before);
        assert_text(disk_list("home"), "store.json");
        assert_false(disk_exists("mnt"));
    }
}

static void mount_returns_when_ready_and_makes_the_default_store(void **state)
{
    (void)state;
    mount_declare("data/entryfs/store.json", "mnt", NULL);
    const struct text said = shell_output("entryfs mount mnt");
    assert_text(disk_list("mnt"), "checkpoints conversations notes");
    assert_contains(said, "(entryfs)");
    assert_contains(said, "0 in notes/");
    assert_contains(said, "data/entryfs/store.json.entryfs/backups");
    shell_output("entryfs unmount mnt");
    assert_false(mount_answers("mnt"));
    assert_file("data/entryfs/store.json",
                TEXT("{\n  \"format\": \"entryfs\",\n  \"version\": 1,\n  \"conversations\": [],\n"
                     "  \"checkpoints\": [],\n  \"notes\": []\n}\n"));
}

static void mount_refuses_what_would_harm_the_store(void **state)
{
    (void)state;
    mount_declare("home/store.json", "home", NULL);
    mount_declare("home/store.json", "mnt", NULL);
    shell_output("mkdir home");
    sample_copy("jotter.json", "home/store.json");
    assert_contains(shell_run("entryfs mount home/store.json home").err, "cover");
    assert_contains(shell_run("entryfs mount home/new.txt mnt").err, ".json");
    shell_output("entryfs backup home/store.json && rm home/store.json");
    assert_contains(shell_run("entryfs mount home/store.json mnt").err, "recover");
    assert_text(disk_list("home"), "store.json.entryfs");
}

/* Past 1 MiB, a save returns before its commit. */
static struct mount *large_store_mount(const char *options)
{
    shell_output("jq '.notes[0].body = \"x\" * 2000000' " SAMPLES_DIR "/entryfs.json > store.json");
    return mount_store("store.json", "mnt", options);
}

static void lock_as_owner(void)
{
    disk_write("store.json.lock", text_of(kept_printf("%d", getpid())));
}

static pid_t waiter_start(const char *command)
{
    const pid_t waiter = shell_start(kept_printf("exec %s", command), STDOUT_FILENO, STDERR_FILENO);
    shell_await_blocked(waiter);
    return waiter;
}

/* The owner's lock holds the commit of `word` back until now. */
static void assert_waits_for_commit(pid_t waiter, const char *word)
{
    assert_lacks(disk_read("store.json"), word);
    assert_int_equal(unlink("store.json.lock"), 0);
    assert_int_equal(shell_finish(waiter), 0);
    assert_contains(disk_read("store.json"), word);
}

static void each_way_of_waiting_ends_with_the_save_in_the_store(void **state)
{
    (void)state;
    static const char *const waits[] = {"entryfs sync mnt", "entryfs sync store.json",
                                        "sync mnt/notes", "entryfs unmount mnt"};
    struct mount *const mount = large_store_mount(NULL);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        lock_as_owner();
        disk_write("mnt/notes/n.json", text_of(kept_printf("{\"title\":\"w%zu\"}", i)));
        assert_waits_for_commit(waiter_start(waits[i]), kept_printf("w%zu", i));
    }
    assert_int_equal(mount_signal(mount, 0), 0);
}

static void a_save_waits_for_its_commit_under_the_sync_option(void **state)
{
    (void)state;
    large_store_mount("sync");
    lock_as_owner();
    disk_write("note.json", TEXT("{\"title\":\"milk\"}"));
    const pid_t waiter = waiter_start("cp note.json mnt/notes/n.json");
    shell_await("entryfs status mnt --json | jq -e '.queued == 1 and .fault'");
    shell_await_blocked(waiter);
    assert_waits_for_commit(waiter, "milk");
}

static void sync_fails_on_a_directory_that_is_not_mounted(void **state)
{
    (void)state;
    const struct outcome outcome = shell_run("mkdir plain && entryfs sync plain");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "nothing is mounted on this directory");
}

static void status_shows_the_queue_and_open_drafts(void **state)
{
    (void)state;
    large_store_mount(NULL);
    lock_as_owner();
    disk_write("mnt/notes/n.json", TEXT("{\"title\":\"milk\"}"));
    assert_text(shell_output("exec 5>>mnt/notes/renew.json; entryfs status mnt --json |"
                             "jq -c '[.mounted, .queued, .collections.notes, .drafts[].name]'"),
                "[true,1,2,\"renew.json\"]\n");
    assert_int_equal(unlink("store.json.lock"), 0);
    assert_text(shell_output("entryfs sync mnt; entryfs status store.json --json |"
                             "jq -c '[.mounted, .queued, .commits, .fault]'"),
                "[true,0,1,null]\n");
}

static void check_lists_every_problem_of_entries_that_still_mount(void **state)
{
    (void)state;
    const struct text store =
        kept_replace(kept_replace(sample_read("jotter.json"), "\"Order rope\"", "7"),
                     "\"body\": \"\"", "\"body\": null");
    disk_write("store.json", store);
    const struct outcome outcome = shell_run("entryfs check store.json");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "store.json:6:16: notes/3f9a1c2e.json: \"title\" is a number");
    assert_contains(outcome.out, "store.json:16:15: notes/07b2d4aa.json: \"body\" is null");
    assert_text(shell_output("entryfs check store.json --json | jq -c '[.ok, .problems[].line]'"),
                "[false,6,16]\n");
    assert_false(disk_exists("store.json.entryfs"));

    mount_store("store.json", "mnt", NULL);
    shell_output("sed -i 's/: 7,/: \"Rope\",/' mnt/notes/3f9a1c2e.json");
    assert_file("store.json", kept_replace(store, ": 7,", ": \"Rope\","));
    assert_int_equal(shell_run("entryfs check mnt").status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_store_that_cannot_open_gets_one_line_and_no_change),
        mount_test(mount_returns_when_ready_and_makes_the_default_store),
        mount_test(mount_refuses_what_would_harm_the_store),
        mount_test(each_way_of_waiting_ends_with_the_save_in_the_store),
        mount_test(a_save_waits_for_its_commit_under_the_sync_option),
        mount_test(sync_fails_on_a_directory_that_is_not_mounted),
        mount_test(status_shows_the_queue_and_open_drafts),
        mount_test(check_lists_every_problem_of_entries_that_still_mount),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
