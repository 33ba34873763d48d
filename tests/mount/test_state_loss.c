/* A mounted store whose state, or whole directory, is removed, moved or replaced. */
#include "support/volume.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define STORE "top/dir/" PAIRS_STORE
#define STATE STORE ".entryfs"

/* Leaves a=2, with 1 in its history, and b in the trash. */
static struct mount *mount_with_past(void)
{
    shell_output("mkdir -p top/dir");
    disk_write(STORE, pairs_text("a=1 b=1"));
    struct mount *const mount = mount_store(STORE, "mnt", NULL);
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("rm mnt/items/b.json && entryfs sync mnt");
    return mount;
}

static void assert_past_is_kept(const char *history)
{
    assert_pairs(item_history("a"), history);
    assert_text(disk_list("mnt/.trash/items"), "b.json");
}

static void the_state_comes_back_by_itself(void **state)
{
    (void)state;
    static const char *const losses[] = {
        "rm -r " STATE,
        "rm " STATE "/state.db",
        "rm " STATE "/state.db-wal",
        "rm -r " STATE "/*",
        "mv " STATE " moved",
        "cp " STATE "/state.db copy && mv copy " STATE "/state.db",
    };
    struct mount *const mount = mount_with_past();
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        shell_output("%s", losses[i]);
        shell_await("grep -q 'written anew' '%s' && test $(grep -c 'written anew' '%s') -gt %zu",
                    mount->log_path, mount->log_path, i);
        assert_contains(items_status(".notice"), "written anew");
        mount_kill(mount);
        mount_start(mount);
        assert_past_is_kept("1");
    }
}

static void a_save_right_after_the_removal_survives_a_crash(void **state)
{
    (void)state;
    struct mount *const mount = mount_with_past();
    /* The owner's lock keeps the save in the queue. */
    shell_output("echo %d > " STORE ".lock && rm -r " STATE, getpid());
    assert_int_equal(item_save("a", "3"), 0);
    mount_kill(mount);
    shell_output("rm " STORE ".lock");
    mount_start(mount);
    assert_pairs(items_shown(), "a=3");
    assert_past_is_kept("1 2");
}

static void commands_and_side_files_work_right_after_the_removal(void **state)
{
    (void)state;
    mount_with_past();
    shell_output("echo old > mnt/side && ls mnt && rm -r " STATE
                 " && sed -i s/2/3/ mnt/items/a.json && entryfs sync mnt");
    assert_pairs(pairs_of_file(STORE), "a=3");
    shell_await("! test -e mnt/side");
    shell_output("echo new > mnt/side");
    assert_file(STATE "/files/side", TEXT("new\n"));
    assert_contains(shell_output("rm -r " STATE " && entryfs status " STORE), "written anew");
    shell_output("rm " STATE "/control && entryfs backup mnt");
}

static void no_second_writer_gets_in(void **state)
{
    (void)state;
    const struct mount *const mount = mount_with_past();
    assert_return_code(kill(mount->pid, SIGSTOP), errno);
    shell_output("rm -r " STATE);
    struct store *second = NULL;
    const int result = pairs_try_open(STORE, STORE_WRITE, &second, &(struct error){0});
    assert_return_code(kill(mount->pid, SIGCONT), errno);
    assert_int_equal(result, ERROR_BUSY);
    /* Its neighbour is another matter. */
    disk_write("top/dir/other.json", pairs_text("a=1"));
    shell_output("entryfs backup top/dir/other.json");
}

static void a_writer_that_took_a_replaced_directory_is_the_only_one(void **state)
{
    (void)state;
    const struct mount *const mount = mount_with_past();
    assert_return_code(kill(mount->pid, SIGSTOP), errno);
    shell_output("mv top/dir old && mkdir top/dir && cp old/" PAIRS_STORE " top/dir");
    CLEANUP(store_close) struct store *second = NULL;
    const int result = pairs_try_open(STORE, STORE_WRITE, &second, &(struct error){0});
    assert_return_code(kill(mount->pid, SIGCONT), errno);
    assert_int_equal(result, 0);
    assert_int_equal(item_save("a", "3"), -EBUSY);
    store_close(&second);
    assert_int_equal(item_save("a", "4"), 0);
    items_sync();
    assert_pairs(pairs_of_file(STORE), "a=4");
    shell_output("ls " STATE "/state.db.replaced-*");
}

static void saves_fail_while_the_directory_is_gone(void **state)
{
    (void)state;
    struct mount *const mount = mount_with_past();
    shell_output("cp " STORE " kept && rm -r top");
    assert_int_equal(item_save("a", "3"), -EIO);
    assert_int_not_equal(shell_run("echo '{}' > mnt/items/c.json").status, 0);
    assert_int_not_equal(shell_run("rm mnt/items/a.json").status, 0);
    assert_contains(shell_run("entryfs status mnt").err, "If it was removed");
    items_await("a=2");
    shell_output("mkdir -p top/dir && cp kept " STORE);
    assert_int_equal(item_save("a", "4"), 0);
    mount_restart(mount);
    assert_pairs(pairs_of_file(STORE), "a=4");
    assert_past_is_kept("1 2");
}

static void the_path_is_followed_when_a_directory_is_replaced(void **state)
{
    (void)state;
    static const char *const directories[] = {"top/dir", "top", "top/dir"};
    mount_with_past();
    mount_store(STORE, "reader", "ro");
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        shell_output("cp -a %s copy && mv %s old%zu && mv copy %s", directories[i], directories[i],
                     i, directories[i]);
        for (int change = 0; change < 2; change++) {
            const char *const pairs = kept_printf("a=%zu%d", i + 1, change);
            disk_write("next", pairs_text(pairs));
            shell_output("mv next " STORE);
            items_await(pairs);
            shell_await("grep -q '\"%s\"' reader/items/a.json", pairs + 2);
        }
    }
    assert_int_equal(item_save("a", "9"), 0);
    shell_output("entryfs sync mnt");
    assert_pairs(pairs_of_file(STORE), "a=9");
}

static void a_mount_on_a_full_disk_heals(const char *volume, bool has_queue)
{
    volume_mount(volume, "disk");
    disk_write(VOLUME_STORE, pairs_text("a=1"));
    if (has_queue) {
        CLEANUP(store_close) struct store *store = NULL;
        assert_int_equal(pairs_try_open(VOLUME_STORE, STORE_WRITE, &store, &(struct error){0}), 0);
        assert_int_equal(pairs_save(store, "b=1"), 0);
    }
    shell_run("cat /dev/zero > disk/filler; sync -f disk; for i in $(seq 200); do echo > "
              "disk/filler$i; done");
    struct mount *const mount = volume_serve();
    assert_pairs(items_shown(), has_queue ? "a=1 b=1" : "a=1");
    assert_int_equal(item_save("a", "2"), -ENOSPC);
    shell_output("rm disk/filler*; sync -f disk");
    assert_int_equal(item_save("a", "3"), 0);
    shell_output("entryfs sync mnt && echo side > mnt/items/side");
    assert_pairs(pairs_of_file(VOLUME_STORE), has_queue ? "a=3 b=1" : "a=3");
    assert_text(items_status(".notice"), "null");
    mount_kill(mount);
    mount_start(mount);
    assert_pairs(item_history("a"), "1");
}

static void a_first_mount_on_a_full_disk_heals(void **state)
{
    (void)state;
    volume_format("image");
    a_mount_on_a_full_disk_heals("-o loop image", false);
}

static void a_mount_with_a_queue_on_a_full_disk_heals(void **state)
{
    (void)state;
    a_mount_on_a_full_disk_heals("-t tmpfs -o size=4M tmpfs", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(the_state_comes_back_by_itself),
        mount_test(a_save_right_after_the_removal_survives_a_crash),
        mount_test(commands_and_side_files_work_right_after_the_removal),
        mount_test(no_second_writer_gets_in),
        mount_test(a_writer_that_took_a_replaced_directory_is_the_only_one),
        mount_test(saves_fail_while_the_directory_is_gone),
        mount_test(the_path_is_followed_when_a_directory_is_replaced),
        volume_test(a_first_mount_on_a_full_disk_heals),
        volume_test(a_mount_with_a_queue_on_a_full_disk_heals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
