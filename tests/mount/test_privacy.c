/* Who can see a store through entryfs, and what its text can do to a terminal. */
#include "support/items.h"

#include <unistd.h>

#define STRANGER "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* The loosest surroundings: an open directory, and a daemon with no umask. */
static void mount_with_versions(mode_t mode, const char *options)
{
    disk_write(PAIRS_STORE, pairs_text("a=secret b=secret"));
    assert_return_code(chmod(PAIRS_STORE, mode), errno);
    assert_return_code(chmod(".", 0755), errno);
    const mode_t mask = umask(0);
    mount_store(PAIRS_STORE, "mnt", options);
    umask(mask);
    assert_int_equal(item_save("a", "secret2"), 0);
    assert_int_equal(disk_try_write(item_path("a"), TEXT("secret")), -EBADMSG);
    shell_output("rm mnt/items/b.json && entryfs backup mnt --name named");
    shell_await("grep -q secret mnt/.rejected/*.json");
}

static void stranger_require(void)
{
    if (geteuid() != 0)
        test_skip_without("root, to act as another user");
}

/* In how many of the places that hold text another user finds some. */
static int places_open_to_a_stranger(void)
{
    const char *const places[] = {"items/a.json",       ".trash/items/b.json",
                                  ".history/items/a/*", ".backups/named/items/a.json",
                                  ".rejected/*.json",   ".text/items/a.md",
                                  ".search/secret/*"};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        shell_output("grep -q secret mnt/%s", places[i]);
        const struct outcome read = shell_run(STRANGER "grep -q secret mnt/%s", places[i]);
        if (read.status != 0)
            assert_contains(read.err, "Permission denied");
        count += read.status == 0;
    }
    return count;
}

static void nothing_on_the_disk_is_more_open_than_the_store(void **state)
{
    (void)state;
    mount_with_versions(0600, NULL);
    assert_contains(disk_list(PAIRS_STATE), "state.db-wal");
    assert_text(shell_output("find store.json* -perm /077 -printf '%%m %%p\\n'"), "");
}

static void other_users_get_nothing(void **state)
{
    (void)state;
    stranger_require();
    mount_with_versions(0644, NULL);
    shell_output(STRANGER "grep -q secret store.json");
    assert_int_equal(places_open_to_a_stranger(), 0);
    assert_contains(shell_run(STRANGER "ls mnt").err, "Permission denied");
    assert_contains(shell_run(STRANGER "ls " PAIRS_STATE).err, "Permission denied");
}

static void allow_other_opens_no_more_than_the_store_does(void **state)
{
    (void)state;
    stranger_require();
    mount_with_versions(0600, "allow_other");
    assert_int_equal(places_open_to_a_stranger(), 0);
    assert_contains(shell_run(STRANGER "ls mnt/items").err, "Permission denied");
}

static void allow_other_lets_the_stores_readers_read(void **state)
{
    (void)state;
    stranger_require();
    mount_with_versions(0644, "allow_other");
    assert_int_equal(places_open_to_a_stranger(), 7);
    const char *const changes[] = {"tee mnt/items/a.json", "touch mnt/items/new.json",
                                   "rm -f mnt/items/a.json", "rm -f mnt/.trash/items/b.json"};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_contains(shell_run(STRANGER "%s", changes[i]).err, "Permission denied");
    assert_pairs(items_shown(), "a=secret2");
}

static void assert_printable(struct text text)
{
    const char *const controls[] = {"\x1b", "\a", "\r", "\x7f", "\xc2\x9b"};
    assert_true(text.size > 0);
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        assert_lacks(text, controls[i]);
}

#define LOUD "\\u001b[31m\\u0007\\r\\u007f\\u009b"

static void entries_send_no_controls_to_a_terminal_or_the_log(void **state)
{
    (void)state;
    const struct mount *const mount = items_mount("a" LOUD "=private" LOUD " b=1", NULL);
    assert_printable(disk_list("mnt/items"));
    pairs_replace("a" LOUD "=private2" LOUD " b=2");
    shell_await("grep -q 2 mnt/items/b.json");
    shell_output("echo '{\"value\": \"private3" LOUD "\"}' > \"$(echo mnt/items/a*)\"");
    assert_int_equal(disk_try_write(item_path("b"), TEXT("{\"id\":\"c" LOUD "\"}")), -EBADMSG);
    assert_int_equal(disk_try_write(item_path("b"), TEXT("[\"private\", \x1b[31m")), -EBADMSG);
    (void)disk_try_write(item_path("\x1b[31m\r"), TEXT("private"));
    shell_await("test $(entryfs status mnt | grep -c '^refused\\|^conflict') -ge 3");

    const char *const commands[] = {"status mnt", "status mnt --json", "check mnt",
                                    "search mnt private", "stats mnt"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_printable(shell_run("entryfs %s 2>&1", commands[i]).out);
    assert_printable(shell_output("cat mnt/.rejected/*.why mnt/.text/items/*"));
    assert_contains(mount_log(mount), "conflict");
    assert_printable(mount_log(mount));
    assert_lacks(mount_log(mount), "private");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(nothing_on_the_disk_is_more_open_than_the_store),
        mount_test(other_users_get_nothing),
        mount_test(allow_other_opens_no_more_than_the_store_does),
        mount_test(allow_other_lets_the_stores_readers_read),
        mount_test(entries_send_no_controls_to_a_terminal_or_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
