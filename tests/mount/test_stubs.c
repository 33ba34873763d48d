/* Files that the kernel knows only from a listing, until something else is done with them. */
#include "mount/test_files.h"
#include "support/items.h"

#include <stdlib.h>

/* Enough for several blocks of stubs, and for several replies to readdir. */
#define ITEMS 400

/* Every `step`th item from the first on, with one value. */
static const char *many_pairs(int step, const char *value)
{
    struct buffer pairs = {0};
    for (int i = 0; i < ITEMS; i += step)
        buffer_printf(&pairs, "%si%03d=%s", i ? " " : "", i, value);
    return kept_buffer(&pairs).data;
}

static struct mount *listed_mount(const char *options)
{
    struct mount *const mount = items_mount(many_pairs(1, "old"), options);
    shell_output("ls -l mnt/items");
    return mount;
}

#define STAT_ALL "stat -c '%%n %%i %%s %%a %%u %%g %%y %%z' "

static void a_listing_gives_the_attributes_that_a_lookup_does(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1 b=22 c=333 d=4 e=5 f=6", NULL);
    shell_output("cd mnt/items && chmod 4751 a.json b.json && touch -d 1969-07-20 c.json d.json && "
                 "echo '{\"id\":\"e\",\"value\":\"verbatim\"}' > e.json");
    mount_restart(mount);
    const struct text looked_up = shell_output(STAT_ALL "mnt/items/a.json mnt/items/b.json "
                                                        "mnt/items/c.json mnt/items/d.json "
                                                        "mnt/items/e.json mnt/items/f.json");
    mount_restart(mount);
    assert_text_equal(shell_output(STAT_ALL "mnt/items/*"), looked_up);
    assert_text_equal(shell_output(STAT_ALL "--cached=never mnt/items/*"), looked_up);
}

static void listed_files_can_be_read_in_the_order_of_the_listing(void **state)
{
    (void)state;
    listed_mount(NULL);
    shell_output("rm mnt/items/i1*");
    assert_text(shell_output("grep -rl old mnt/items | wc -l"), "300\n");
}

static void listed_files_follow_the_owner(void **state)
{
    (void)state;
    listed_mount(NULL);
    pairs_replace(many_pairs(3, "newer"));
    items_await(many_pairs(3, "newer"));
    pairs_replace(many_pairs(1, "newest"));
    items_await(many_pairs(1, "newest"));
}

/* A read-only mount does not hear of an open, so it finds out only from the first read. */
static void a_listed_file_that_is_open_keeps_its_version(void **state)
{
    (void)state;
    listed_mount("ro");
    assert_string_equal(item_value(item_path("i399")), "old");
    int fds[10];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = fd_open(item_path(kept_printf("i%03zu", i)), O_RDONLY);
    pairs_replace(many_pairs(2, "newer"));
    items_await(many_pairs(2, "newer"));
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        const struct text text = fd_text(fds[i]);
        assert_works(close(fds[i]));
        assert_contains(text, kept_printf("i%03zu", i));
        assert_contains(text, "\"old\"");
    }
}

static void listed_files_can_be_changed(void **state)
{
    (void)state;
    items_mount("a=1 b=2 c=3 d=4 e=5 f=6", NULL);
    shell_output("ls -l mnt/items");
    assert_fails(link(item_path("a"), "mnt/items/a.bak"), EXDEV);
    assert_fails(link(item_path("b"), "mnt/items/b.bak"), EXDEV);
    assert_int_equal(item_save("c", "33"), 0);
    assert_works(chmod(item_path("d"), 0400));
    assert_works(rename(item_path("e"), item_path("g")));
    assert_works(unlink(item_path("f")));
    assert_pairs(items_shown(), "a=1 b=2 c=33 d=4 g=5");
    assert_int_equal(status_of(item_path("d")).st_mode, S_IFREG | 0400);
}

static void a_listed_collection_can_go_and_come_back(void **state)
{
    (void)state;
    listed_mount(NULL);
    shell_output("rm -r mnt/items && mkdir mnt/items");
    assert_int_equal(item_save("i007", "again"), 0);
    assert_pairs(items_shown(), "i007=again");
}

/* Each attempt gets one allocation further: see scarce_memory.c. */
static void a_stub_that_cannot_wake_stays_as_it_was(void **state)
{
    (void)state;
    disk_write(PAIRS_STORE, pairs_text("a=1 b=2 c=3"));
    assert_works(setenv("ENTRYFS_TEST_WAKING", "1", 1));
    struct mount *const mount = mount_with_fake_clock(PAIRS_STORE, "mnt", NULL);
    assert_works(unsetenv("ENTRYFS_TEST_WAKING"));
    const struct text names = shell_output("ls -U mnt/items | head -n 1 | tr -d '\\n'");
    const char *const path = kept_printf("mnt/items/%s", names.data);
    int failures = 0;
    for (; !item_value(path); failures++)
        assert_true(failures < 10);
    /* The node, its name, and the directory's table of nodes. */
    assert_int_equal(failures, 3);
    assert_pairs(items_shown(), "a=1 b=2 c=3");
    pairs_replace("a=11 b=22 c=33");
    items_await("a=11 b=22 c=33");
    mount_stop(mount);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_listing_gives_the_attributes_that_a_lookup_does),
        mount_test(listed_files_can_be_read_in_the_order_of_the_listing),
        mount_test(listed_files_follow_the_owner),
        mount_test(a_listed_file_that_is_open_keeps_its_version),
        mount_test(listed_files_can_be_changed),
        mount_test(a_listed_collection_can_go_and_come_back),
        mount_test(a_stub_that_cannot_wake_stays_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
