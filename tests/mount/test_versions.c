/* Undoing mistakes from .trash, .history and .backups, and emptying those. */
#include "support/items.h"
#include "support/random.h"

#include <errno.h>
#include <stdlib.h>

static void assert_store(const char *pairs)
{
    items_sync();
    assert_file(PAIRS_STORE, pairs_text(pairs));
}

static void assert_comes_back_from_the_trash(const char *program)
{
    struct mount *const mount = items_mount("z=1 y=2 x=3 w=4", NULL);
    shell_output("rm mnt/items/y.json mnt/items/z.json");
    assert_store("x=3 w=4");
    assert_text(disk_list("mnt/.trash/items"), "y.json z.json");
    assert_text(shell_output("%s mnt/.trash/items/y.json mnt/items/ 2>&1", program), "");
    assert_store("y=2 x=3 w=4");
    mount_restart(mount);
    assert_text(shell_output("%s mnt/.trash/items/z.json mnt/items/ 2>&1", program), "");
    assert_store("z=1 y=2 x=3 w=4");
    assert_text(disk_list("mnt/.trash/items"), "");
    /* What came back is an entry like any other, and not read-only as its source was. */
    assert_text(shell_output("stat -c %%a mnt/items/[yz].json | uniq"),
                shell_output("stat -c %%a mnt/items/x.json").data);
    assert_int_equal(item_save("z", "5"), 0);
    assert_pairs(items_shown(), "w=4 x=3 y=2 z=5");
}

static void cp_brings_an_entry_back_to_its_place(void **state)
{
    (void)state;
    assert_comes_back_from_the_trash("cp");
}

static void mv_brings_an_entry_back_to_its_place(void **state)
{
    (void)state;
    assert_comes_back_from_the_trash("mv");
}

static void the_trash_gives_entries_new_names(void **state)
{
    (void)state;
    items_mount("a=1 b=2", NULL);
    shell_output("rm mnt/items/a.json && cp mnt/.trash/items/a.json mnt/items/c.json");
    assert_store("b=2 c=1");
    shell_output("mv mnt/.trash/items/a.json mnt/items/d.json");
    assert_store("b=2 c=1 d=1");
    assert_text(disk_list("mnt/.trash/items"), "");
    assert_pairs(item_history("a"), "1");
}

static void a_new_entry_of_the_same_name_moves_the_trash_to_the_history(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    shell_output("rm mnt/items/a.json");
    assert_int_equal(item_save("a", "2"), 0);
    assert_store("a=2 b=1");
    assert_pairs(item_history("a"), "1");
}

static void assert_comes_back_from_the_history(const char *program)
{
    items_mount("a=1 b=old c=1", NULL);
    assert_int_equal(item_save("b", "2"), 0);
    assert_pairs(items_shown(), "a=1 b=2 c=1");
    shell_output("%s mnt/.history/items/b/*.json mnt/items/b.json", program);
    assert_pairs(items_shown(), "a=1 b=old c=1");
    assert_store("a=1 b=old c=1");
    assert_pairs(item_history("b"), "old 2");
    assert_int_equal(item_save("b", "3"), 0);
    assert_pairs(items_shown(), "a=1 b=3 c=1");
}

static void cp_brings_a_version_back(void **state)
{
    (void)state;
    assert_comes_back_from_the_history("cp");
}

static void mv_brings_a_version_back(void **state)
{
    (void)state;
    assert_comes_back_from_the_history("mv");
}

static void the_history_keeps_a_whole_day_across_a_kill(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=0", NULL);
    for (int i = 1; i <= 23; i++)
        assert_int_equal(item_save("a", kept_printf("%d", i)), 0);
    mount_kill(mount);
    mount_start(mount);
    assert_pairs(item_history("a"), "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22");
}

static void the_past_cannot_be_written(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("rm mnt/items/b.json");
    assert_int_equal(disk_try_write("mnt/.trash/items/b.json", TEXT("{}")), -EROFS);
    assert_int_equal(disk_try_write("mnt/.history/items/a/new.json", TEXT("{}")), -EROFS);
    assert_int_not_equal(shell_run("rm -rf mnt/.trash mnt/.history mnt/.backups").status, 0);
    assert_pairs(item_history("a"), "1");
    assert_pairs(item_value("mnt/.trash/items/b.json"), "1");
    assert_pairs(item_value(shell_output("printf %%s mnt/.backups/*/items/a.json").data), "1");
}

static void assert_survives_removal(const char *options, const char *undo)
{
    struct mount *const mount = mount_sample("entryfs.json", options);
    const char *const entries = "jq -c '.conversations, .checkpoints, .notes' store.json";
    const struct text before = shell_output("%s", entries);
    /* It cannot remove the mountpoint itself. */
    assert_int_equal(shell_run("rm -rf mnt").status, 1);
    mount_restart(mount);
    assert_text(shell_output("%s", entries), "[]\n[]\n[]\n");
    shell_output("%s && entryfs sync mnt", undo);
    assert_text_equal(shell_output("%s", entries), before);
}

static void removing_everything_is_undone_from_the_trash(void **state)
{
    (void)state;
    assert_survives_removal(NULL, "cp -r mnt/.trash/* mnt/");
}

static void removing_everything_spares_a_listed_trash(void **state)
{
    (void)state;
    assert_survives_removal("show_hidden", "cp -r mnt/.trash/* mnt/");
}

static void removing_everything_is_undone_from_the_snapshot(void **state)
{
    (void)state;
    assert_survives_removal(NULL, "entryfs restore mnt \"$(ls mnt/.backups)\"");
    assert_file("store.json", sample_read("entryfs.json"));
}

static long state_kilobytes(void)
{
    return strtol(shell_output("du -sk " PAIRS_STATE).data, NULL, 10);
}

/* Packing shrinks these by less than half. */
static const char *random_letters(struct random *random, size_t count)
{
    struct buffer letters = {0};
    while (letters.size < count)
        buffer_printf(&letters, "%c", (char)('a' + random_below(random, 26)));
    return kept_buffer(&letters).data;
}

static void vacuum_gives_the_space_back(void **state)
{
    (void)state;
    struct random random = random_start();
    items_mount(kept_printf("a=1 b=%s", random_letters(&random, 1000000)), NULL);
    for (int i = 0; i < 4; i++)
        assert_int_equal(item_save("a", random_letters(&random, 500000)), 0);
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("rm mnt/items/b.json && entryfs backup mnt --name kept");
    shell_output("cat mnt/.trash/items/b.json mnt/.history/items/a/* mnt/.backups/*/items/* | wc");
    assert_true(state_kilobytes() > 2400);

    assert_text(shell_output("entryfs vacuum mnt"),
                "Removed 1 deleted entry, 5 earlier versions and 0 snapshots.\n");
    assert_text(shell_output("find mnt/.trash mnt/.history -type f"), "");
    assert_false(disk_exists("mnt/.trash/items/b.json"));
    assert_in_range(state_kilobytes(), 950, 1300);

    assert_contains(shell_output("entryfs vacuum mnt --backups"), "2 snapshots");
    assert_text(disk_list("mnt/.backups"), "");
    assert_false(disk_exists("mnt/.backups/kept/items/a.json"));
    assert_in_range(state_kilobytes(), 0, 300);
    assert_store("a=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(cp_brings_an_entry_back_to_its_place),
        mount_test(mv_brings_an_entry_back_to_its_place),
        mount_test(the_trash_gives_entries_new_names),
        mount_test(a_new_entry_of_the_same_name_moves_the_trash_to_the_history),
        mount_test(cp_brings_a_version_back),
        mount_test(mv_brings_a_version_back),
        mount_test(the_history_keeps_a_whole_day_across_a_kill),
        mount_test(the_past_cannot_be_written),
        mount_test(removing_everything_is_undone_from_the_trash),
        mount_test(removing_everything_spares_a_listed_trash),
        mount_test(removing_everything_is_undone_from_the_snapshot),
        mount_test(vacuum_gives_the_space_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
