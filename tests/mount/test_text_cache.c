/* A mount whose store counts as large (support/small_cache.c), on a volume that can fill up. */
#include "support/volume.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define SECRET "zq7XKw93vb"
/* For commands: the daemon's files without a name, apart from those in memory. */
#define SEGMENTS "find /proc/%d/fd -lname '*/disk/#* (deleted)'"

static struct mount *cached_mount(const char *pairs)
{
    volume_mount("-t tmpfs -o size=4M tmpfs", "disk");
    disk_write(VOLUME_STORE, pairs_text(pairs));
    return mount_with_fake_clock(VOLUME_STORE, "mnt", NULL);
}

static void owner_write(const char *pairs)
{
    disk_write(VOLUME_STORE, pairs_text(pairs));
    items_await(pairs);
}

static void an_open_file_outlasts_a_rewrite_in_place(void **state)
{
    (void)state;
    struct mount *const mount = cached_mount("a=first b=2");
    assert_contains(shell_output(SEGMENTS " -exec cat {} +", mount->pid), "first");
    int fd = open(item_path("a"), O_RDONLY | O_CLOEXEC);
    owner_write("b=3");
    char text[100] = "";
    assert_true(read(fd, text, sizeof text - 1) > 0);
    fd_close(&fd);
    assert_contains(text_of(text), "first");
    assert_pairs(item_value("mnt/.trash/items/a.json"), "first");
    mount_stop(mount);
}

static void a_full_disk_stops_no_reader(void **state)
{
    (void)state;
    const char *const pairs = kept_printf("a=%0*d b=2", 100000, 1);
    struct mount *const mount = cached_mount(pairs);
    assert_text_equal(shell_output(SEGMENTS " | wc -l", mount->pid), TEXT("2\n"));
    assert_contains(shell_run("cat /dev/zero > disk/filler").err, "No space");
    assert_pairs(items_shown(), pairs);
    assert_int_equal(unlink("disk/filler"), 0);
    assert_int_equal(item_save("a", "3"), 0);
    items_sync();
    assert_pairs(pairs_of_file(VOLUME_STORE), "a=3 b=2");
    mount_stop(mount);
}

static void the_copy_leaves_room_for_a_commit_and_a_snapshot(void **state)
{
    (void)state;
    struct mount *const mount = cached_mount(kept_printf("a=%0*d b=2", 1100000, 1));
    assert_text(shell_output(SEGMENTS " -exec cat {} + | tr -cd 0", mount->pid), "");
    assert_int_equal(item_save("b", "3"), 0);
    items_sync();
    assert_true(pairs_include(pairs_of_file(VOLUME_STORE), "b=3"));
    mount_stop(mount);
}

static void a_purge_leaves_no_secret_in_the_copy(void **state)
{
    (void)state;
    struct mount *const mount = cached_mount("a=" SECRET " b=2");
    assert_pairs(items_shown(), "a=" SECRET " b=2");
    assert_contains(shell_output(SEGMENTS " -exec cat {} +", mount->pid), SECRET);
    shell_output("printf " SECRET " | entryfs purge mnt");
    assert_lacks(shell_run(SEGMENTS " -exec cat {} +", mount->pid).out, SECRET);
    items_await("a=[REDACTED] b=2");
    mount_stop(mount);
}

/* A purge moves the old copy into memory, where any stub that held on to it would keep it. */
static void files_that_were_only_listed_let_go_of_an_old_copy(void **state)
{
    (void)state;
    struct mount *const mount = cached_mount("a=1 b=2 c=" SECRET " d=4 e=5");
    shell_output("ls -l mnt/items");
    shell_output("printf " SECRET " | entryfs purge mnt");
    shell_await("! ls -l /proc/%d/fd | grep entryfs-withdrawn", mount->pid);
    items_await("a=1 b=2 c=[REDACTED] d=4 e=5");
    mount_stop(mount);
}

int main(void)
{
    setenv("ENTRYFS_TEST_CACHE", "1", 1);
    const struct CMUnitTest tests[] = {
        volume_test(an_open_file_outlasts_a_rewrite_in_place),
        volume_test(a_full_disk_stops_no_reader),
        volume_test(the_copy_leaves_room_for_a_commit_and_a_snapshot),
        volume_test(a_purge_leaves_no_secret_in_the_copy),
        volume_test(files_that_were_only_listed_let_go_of_an_old_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
