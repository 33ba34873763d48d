/* What the daemon does as time passes, or as the machine's clock is set. */
#include "base/clock.h"
#include "support/fake_clock.h"
#include "support/items.h"

#include <unistd.h>

static void items_mount_with_clock(const char *pairs)
{
    disk_write(PAIRS_STORE, pairs_text(pairs));
    mount_with_fake_clock(PAIRS_STORE, "mnt", NULL);
}

static void a_save_is_stamped_by_the_time_of_day(void **state)
{
    (void)state;
    fake_clock_stop();
    items_mount_with_clock("a=1");
    static const int64_t jumps[] = {400 * DAY, -800 * DAY};
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        fake_clock_jump(jumps[i]);
        assert_int_equal(item_save("a", kept_printf("%zu", i + 2)), 0);
        struct stat status;
        assert_return_code(stat(item_path("a"), &status), errno);
        assert_int_equal(time_from_timespec(status.st_mtim), clock_now());
        items_sync();
        assert_pairs(pairs_of_file(PAIRS_STORE), kept_printf("a=%zu", i + 2));
    }
}

static void the_first_change_of_each_day_takes_a_snapshot(void **state)
{
    (void)state;
    fake_clock_stop();
    items_mount_with_clock("a=1");
    for (int value = 2; value <= 5; value++) {
        if (value == 4)
            fake_clock_advance(DAY);
        assert_int_equal(item_save("a", kept_printf("%d", value)), 0);
        items_sync();
    }
    assert_text(shell_output("jq -j '.items[].value' " PAIRS_STATE "/backups/*"), "13");
}

/* What the shell's sorting by name gives: in C, and where punctuation is passed over. */
static void assert_sorted(const char *pattern, const char *filter, const char *expected)
{
    for (int is_c = 0; is_c < 2; is_c++)
        assert_text(shell_output("ls -d %s | LC_ALL=C sort %s | while read -r f; do %s; done",
                                 pattern, is_c ? "" : "-d", filter),
                    expected);
}

static void names_of_one_second_sort_by_time(void **state)
{
    (void)state;
    fake_clock_stop();
    items_mount_with_clock("a=0");
    for (int value = 1; value <= 13; value++) {
        assert_int_equal(item_save("a", kept_printf("%d", value)), 0);
        shell_run("echo 'x%d' > mnt/items/%c.json", value, 'z' - value % 5);
        if (value > 4)
            shell_output("entryfs backup mnt");
    }
    assert_sorted("mnt/.history/items/a/*", "jq -j .value $f", "0123456789101112");
    assert_sorted("mnt/.rejected/*.json", "tr -d 'x\\n' < $f", "12345678910111213");
    assert_sorted("mnt/.backups/*", "jq -j .value $f/items/a.json", "05678910111213");
    assert_sorted(PAIRS_STATE "/backups/*", "jq -j .items[].value $f", "05678910111213");
    /* The names that earlier releases gave. */
    const struct time_text stamp = time_stamp(clock_now(), 1);
    assert_text(shell_output("jq -j .value mnt/.history/items/a/%s{,-2,-10}.json", stamp.string),
                "019");
}

static void a_deferred_delete_is_committed_when_its_time_is_up(void **state)
{
    (void)state;
    items_mount_with_clock("a=1 b=1");
    assert_return_code(unlink(item_path("a")), errno);
    fake_clock_advance(3 * SECOND);
    shell_await("jq -e '.items | length == 1' " PAIRS_STORE);
    assert_pairs(pairs_of_file(PAIRS_STORE), "b=1");
}

static void sync_gives_up_on_a_lock_that_stays(void **state)
{
    (void)state;
    pairs_write_padded(PAIRS_STORE, "a=1", PAIRS_LARGE);
    mount_with_fake_clock(PAIRS_STORE, "mnt", NULL);
    disk_write(PAIRS_STORE ".lock", text_of(kept_printf("%d", getpid())));
    assert_int_equal(item_save("a", "2"), 0);
    const pid_t sync =
        shell_start("exec entryfs sync mnt 2> sync.log", STDOUT_FILENO, STDERR_FILENO);
    while (!shell_ends_within(sync, 10 * MILLISECOND))
        fake_clock_advance(SECOND);
    assert_return_code(unlink(PAIRS_STORE ".lock"), errno);
    assert_int_not_equal(shell_finish(sync), 0);
    assert_contains(disk_read("sync.log"), "holds this lock");
    items_sync();
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_save_is_stamped_by_the_time_of_day),
        mount_test(the_first_change_of_each_day_takes_a_snapshot),
        mount_test(names_of_one_second_sort_by_time),
        mount_test(a_deferred_delete_is_committed_when_its_time_is_up),
        mount_test(sync_gives_up_on_a_lock_that_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
