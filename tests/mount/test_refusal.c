/* A refused save keeps the old entry, keeps the text and says why. */
#include "support/mount.h"

#include <errno.h>

#define ENTRY "mnt/notes/renew.json"

static void bad_text_fails_the_shell_and_is_kept_with_its_reason(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *reason;
    } cases[] = {
        {"junk", "notes/renew.json:1:1: this is not JSON"},
        {"{\"title\":5}", "notes/renew.json:1:10: \"title\" is a number; make it a string"},
        {"{\"id\":\"other\",\"title\":\"x\"}", "id \"other\" differs from the name renew.json"},
        {"{\"title\":\"x\",}", "trailing comma"},
        {"{\"title\":\"x\",\"title\":\"y\"}", "\"title\""},
        {"[]", "an array"},
    };
    mount_sample("entryfs.json", NULL);
    const struct text entry = disk_read(ENTRY);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct outcome outcome = shell_run("echo '%s' > " ENTRY, cases[i].text);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, "Bad message");
        assert_file(ENTRY, entry);
        assert_file("store.json", sample_read("entryfs.json"));

        const struct text kept =
            shell_output("entryfs status mnt --json | jq -j '.rejected[%zu].text[:-5]'", i);
        assert_text(disk_read(kept_printf("mnt/%s.json", kept.data)),
                    kept_printf("%s\n", cases[i].text));
        assert_contains(disk_read(kept_printf("mnt/%s.why", kept.data)), cases[i].reason);
        assert_contains(shell_output("entryfs status mnt"), cases[i].reason);
    }
}

static void a_refused_new_file_leaves_no_name(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_int_equal(disk_try_write("mnt/notes/new.json", TEXT("junk")), -EBADMSG);
    shell_await("test ! -e mnt/notes/new.json");
    assert_text(disk_list("mnt/notes"), "renew.json");
    assert_text(shell_output("cat mnt/.rejected/*-new.json"), "junk");
}

static void cut_off_text_fails_at_close_and_outlasts_the_mount(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    assert_int_equal(disk_try_write(ENTRY, TEXT("{\"title\": \"half")), -EBADMSG);
    mount_stop(mount);
    assert_file("store.json", sample_read("entryfs.json"));
    assert_contains(shell_output("entryfs status store.json"), "notes/renew.json:1:");
    assert_contains(mount_log(mount), "notes/renew.json");
    assert_lacks(mount_log(mount), "half");
    mount_start(mount);
    assert_text(shell_output("cat mnt/.rejected/*-renew.json"), "{\"title\": \"half");
}

static void truncating_by_the_shell_loses_nothing(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text entry = disk_read(ENTRY);
    shell_run(": > " ENTRY);
    assert_file(ENTRY, entry);
    shell_output("jq . " ENTRY " > " ENTRY);
    assert_file(ENTRY, entry);
    assert_file("store.json", sample_read("entryfs.json"));

    shell_output("jq '.title = \"Soon\"' " ENTRY " > " ENTRY);
    shell_await("grep -q Soon store.json");
    assert_file("store.json",
                kept_replace(sample_read("entryfs.json"), "Renew the certificate", "Soon"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(bad_text_fails_the_shell_and_is_kept_with_its_reason),
        mount_test(a_refused_new_file_leaves_no_name),
        mount_test(cut_off_text_fails_at_close_and_outlasts_the_mount),
        mount_test(truncating_by_the_shell_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
