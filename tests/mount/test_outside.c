/* What the mount does while the store's own program changes, locks, breaks or removes the file. */
#include "base/file.h"
#include "base/time.h"
#include "support/items.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LOCK PAIRS_STORE ".lock"

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_return_code(stat(path, &status), errno);
    return status;
}

static int64_t modified(struct stat status)
{
    return time_from_timespec(status.st_mtim);
}

static void assert_untouched(const char *id, struct stat before)
{
    const struct stat after = status_of(item_path(id));
    assert_int_equal(after.st_ino, before.st_ino);
    assert_int_equal(modified(after), modified(before));
    assert_int_equal(after.st_mode, before.st_mode);
}

static void pairs_overwrite(const char *pairs)
{
    disk_write(PAIRS_STORE, pairs_text(pairs));
}

static void assert_changes_show(void (*rewrite)(const char *pairs), const char *options)
{
    items_mount("gone=1 grown=1 kept=1 same=1 shrunk=111", options);
    /* The kernel now has the names, the sizes, the pages, the listing and a missing name. */
    for (int i = 0; i < 2; i++)
        assert_pairs(items_shown(), "gone=1 grown=1 kept=1 same=1 shrunk=111");
    assert_false(disk_exists(item_path("new")));
    const struct stat kept = status_of(item_path("kept")), same = status_of(item_path("same"));

    rewrite("new=2 shrunk=2 same=2 kept=1 grown=222");
    items_await("grown=222 kept=1 new=2 same=2 shrunk=2");
    shell_await("! test -e %s", item_path("gone"));
    assert_int_equal(status_of(item_path("grown")).st_size, disk_read(item_path("grown")).size);
    assert_untouched("kept", kept);
    assert_int_equal(status_of(item_path("same")).st_ino, same.st_ino);
    assert_true(modified(status_of(item_path("same"))) > modified(same));

    /* Again, since the watch has to follow a new file; and at the same size. */
    rewrite("new=3 shrunk=2 same=2 kept=1 grown=222");
    items_await("grown=222 kept=1 new=3 same=2 shrunk=2");
    assert_untouched("kept", kept);
    assert_file(PAIRS_STORE, pairs_text("new=3 shrunk=2 same=2 kept=1 grown=222"));
}

static void assert_old_versions_kept(void)
{
    assert_pairs(item_history("new"), "2");
    assert_pairs(item_history("kept"), "");
    assert_pairs(item_value("mnt/.trash/items/gone.json"), "1");
}

static void a_rename_shows_through_warm_caches(void **state)
{
    (void)state;
    assert_changes_show(pairs_replace, NULL);
    assert_old_versions_kept();
}

static void a_write_in_place_shows_through_warm_caches(void **state)
{
    (void)state;
    assert_changes_show(pairs_overwrite, NULL);
    assert_old_versions_kept();
}

static void a_read_only_mount_follows_the_owner(void **state)
{
    (void)state;
    assert_changes_show(pairs_replace, "ro");
    assert_false(disk_exists(PAIRS_STATE));
}

static void stat_alone_sees_a_change(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    const off_t size = status_of(item_path("a")).st_size;
    pairs_replace("a=123");
    shell_await("test $(stat -c %%s mnt/items/a.json) = %lld", (long long)size + 2);
}

static void another_layout_changes_no_file(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1 b=1 c=1", NULL);
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("chmod 640 mnt/items/a.json && entryfs sync mnt");
    const struct text saved = disk_read(item_path("a"));
    const struct stat a = status_of(item_path("a")), b = status_of(item_path("b"));
    shell_output("jq --tab '.items[2].value = \"2\"' store.json > new && mv new store.json");
    items_await("a=2 b=1 c=2");
    for (int mounts = 0; mounts < 2; mounts++) {
        assert_untouched("a", a);
        assert_untouched("b", b);
        assert_file(item_path("a"), saved);
        mount_restart(mount);
    }
}

static void an_open_file_keeps_its_version(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    assert_contains(shell_output("exec 3< mnt/items/a.json; sed -i s/1/22/ store.json;"
                                 "until grep -q 22 mnt/items/a.json; do sleep 0.01; done; cat <&3"),
                    "\"1\"\n}\n");
}

static void a_watcher_hears_of_a_change(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    CLEANUP(fd_close) int watcher = inotify_init1(IN_CLOEXEC);
    assert_return_code(inotify_add_watch(watcher, "mnt/items", IN_MODIFY), errno);
    pairs_replace("a=2");
    assert_int_equal(
        poll(&(struct pollfd){watcher, POLLIN, 0}, 1, (int)(shell_patience() / 3 / MILLISECOND)),
        1);
    assert_pairs(items_shown(), "a=2");
}

static void a_collection_comes_and_goes(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    assert_text(disk_list("mnt"), "items");
    assert_false(disk_exists("mnt/more"));
    shell_output("jq '.more = [{id: \"m\", value: \"1\"}]' store.json > new && mv new store.json");
    shell_await("test -f mnt/more/m.json && ls mnt | grep -x more");
    pairs_replace("a=1");
    shell_await("! test -e mnt/more/m.json && test \"$(ls mnt)\" = items");
    assert_pairs(item_value("mnt/.trash/more/m.json"), "1");
}

static void an_empty_collection_takes_over_a_side_directory_and_goes(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    shell_output("mkdir mnt/more && ls mnt/more");
    shell_output("jq '.more = []' store.json > new && mv new store.json");
    shell_await("entryfs status mnt --json | jq -e '.collections.more == 0'");
    shell_await("rm -f mnt/more/m.json; echo '{}' > mnt/more/m.json; "
                "jq -e '.more | length == 1' store.json");
    shell_output("rm mnt/more/m.json && entryfs sync mnt");
    pairs_replace("a=1");
    shell_await("! test -e mnt/more");
}

/* The mount of "a=1 b=1" serves that, takes a save, and tells why it cannot commit. */
static void assert_save_stays_queued(const char *reason)
{
    assert_pairs(items_shown(), "a=1 b=1");
    assert_int_equal(item_save("a", "2"), 0);
    items_await_fault(reason);
    assert_pairs(items_shown(), "a=2 b=1");
    assert_text(items_status(".queued"), "1");
}

/* Without being asked to. */
static void assert_commits(const char *pairs)
{
    shell_await("entryfs status mnt --json | jq -e '.queued == 0 and .fault == null'");
    assert_pairs(pairs_of_file(PAIRS_STORE), pairs);
    items_await(pairs);
}

static void assert_damage_is_left_alone(struct text damaged)
{
    items_mount("a=1 b=1", NULL);
    disk_write(PAIRS_STORE, damaged);
    assert_save_stays_queued("last good state");
    const struct outcome synced = shell_run("entryfs sync mnt");
    assert_int_equal(synced.status, 1);
    assert_contains(synced.err, "entryfs recover");
    assert_file(PAIRS_STORE, damaged);
    pairs_overwrite("a=1 b=3");
    assert_commits("a=2 b=3");
}

static void a_link_on_the_way_that_leads_elsewhere_is_reported(void **state)
{
    (void)state;
    shell_output("mkdir old new && ln -s old link");
    disk_write("old/store.json", pairs_text("a=1"));
    disk_write("new/store.json", pairs_text("a=2"));
    mount_store("link/store.json", "mnt", NULL);
    assert_text(items_status(".notices | length"), "0");
    shell_output("ln -sfn new link");
    assert_contains(items_status(".notices[0]"), "/link/store.json now leads to ");
    assert_contains(shell_output("entryfs status mnt"), "/new/store.json");
    assert_pairs(items_shown(), "a=1");
    shell_output("ln -sfn old link");
    assert_text(items_status(".notices | length"), "0");
}

static void a_half_written_store_is_waited_for(void **state)
{
    (void)state;
    assert_damage_is_left_alone(TEXT("{\"items\":[{\"id\":\"a\",\"value\":\"1\"},{\"id\""));
}

static void an_emptied_store_is_waited_for(void **state)
{
    (void)state;
    assert_damage_is_left_alone(TEXT(""));
}

static void a_store_that_parses_is_not_read_while_it_is_open(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    CLEANUP(fd_close) int fd = open(PAIRS_STORE, O_WRONLY | O_TRUNC | O_CLOEXEC);
    assert_int_equal(file_write(fd, pairs_text("a=1")), 0);
    assert_save_stays_queued("open for writing");
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(file_write(fd, pairs_text("a=1 b=3")), 0);
    fd_close(&fd);
    assert_commits("a=2 b=3");
    assert_text(disk_list("mnt/.trash/items"), "");
}

static void a_vanished_store_is_waited_for(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    assert_return_code(unlink(PAIRS_STORE), errno);
    assert_save_stays_queued("vanished");
    assert_false(disk_exists(PAIRS_STORE));
    pairs_replace("a=1 b=3");
    assert_commits("a=2 b=3");
}

static void a_save_outlasts_an_unmount_without_a_store(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1 b=1", NULL);
    assert_return_code(rename(PAIRS_STORE, "away"), errno);
    assert_save_stays_queued("vanished");
    const struct outcome unmounted = shell_run("entryfs unmount mnt");
    assert_int_equal(mount_signal(mount, 0), 1);
    assert_int_equal(unmounted.status, 1);
    assert_contains(unmounted.err, "queued saves are safe");
    assert_contains(shell_run("entryfs mount store.json mnt").err, "entryfs recover");
    assert_return_code(rename("away", PAIRS_STORE), errno);
    mount_start(mount);
    assert_commits("a=2 b=1");
}

static void a_store_that_was_emptied_is_not_mounted(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    shell_output("entryfs backup mnt");
    mount_stop(mount);
    disk_write("store.json", TEXT(""));
    const struct outcome mounted = shell_run("entryfs mount store.json mnt");
    assert_int_equal(mounted.status, 1);
    assert_contains(mounted.err, "though it had entries; run 'entryfs recover'");
    shell_output("entryfs recover store.json");
    mount_start(mount);
    assert_text(disk_list("mnt/notes"), "renew.json");
}

static void stale_locks_are_cleared(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    const char *const makers[] = {"echo $$ > " LOCK, "touch -d '11 seconds ago' " LOCK,
                                  "echo $PPID > " LOCK " && touch -d 2001-01-01 " LOCK};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        shell_output("%s", makers[i]);
        assert_int_equal(item_save("a", kept_printf("v%zu", i)), 0);
        items_sync();
        assert_pairs(pairs_of_file(PAIRS_STORE), kept_printf("a=v%zu", i));
        assert_false(disk_exists(LOCK));
    }
}

static void assert_conflict(const char *other)
{
    assert_text(items_status(".conflicts[].name"), "a.json");
    assert_pairs(item_value(kept_printf("mnt/%s", items_status(".conflicts[].other").data)), other);
}

static void a_save_waits_for_the_lock_and_wins_the_conflict(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    disk_write(LOCK, text_of(kept_printf("%d", getpid())));
    assert_save_stays_queued(kept_printf("process %d holds", getpid()));
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1 b=1");
    pairs_replace("a=theirs b=3");
    assert_return_code(unlink(LOCK), errno);
    assert_commits("a=2 b=3");
    assert_conflict("theirs");
}

static void only_an_unseen_version_makes_a_conflict(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1 b=1", NULL);
    pairs_replace("a=unseen b=seen");
    shell_await("grep -q seen mnt/items/b.json");
    assert_int_equal(item_save("b", "2"), 0);
    for (int i = 0; i < HISTORY_KEPT + 3; i++)
        assert_int_equal(item_save("a", kept_printf("%d", i)), 0);
    mount_restart(mount);
    assert_conflict("unseen");
    shell_output("entryfs vacuum mnt");
    assert_text(items_status(".conflicts | length"), "0");
}

static void after_a_crash_the_save_still_wins_the_conflict(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1 b=1", NULL);
    assert_return_code(unlink(PAIRS_STORE), errno);
    assert_int_equal(item_save("a", "2"), 0);
    assert_int_equal(item_save("b", "2"), 0);
    mount_kill(mount);
    pairs_replace("a=theirs b=1");
    mount_start(mount);
    assert_commits("a=2 b=2");
    assert_conflict("theirs");
}

static void a_save_does_not_wait_behind_a_sync(void **state)
{
    (void)state;
    items_mount("a=1 b=1", NULL);
    disk_write(LOCK, text_of(kept_printf("%d", getpid())));
    assert_save_stays_queued("holds this lock");
    /* Not the collection, which the kernel itself locks for the length of its fsync. */
    const pid_t sync = shell_start("exec sync mnt", STDOUT_FILENO, STDERR_FILENO);
    shell_await_blocked(sync);
    assert_int_equal(item_save("b", "2"), 0);
    /* Had the save waited its turn, the sync would have given up by now. */
    assert_return_code(unlink(LOCK), errno);
    assert_int_equal(shell_finish(sync), 0);
    assert_commits("a=2 b=2");
}

static void a_file_saved_while_its_collection_was_away_is_not_hidden(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    const char *const add = "jq '.more = [{id: \"m\", value: \"1\"}]' store.json > new && mv new "
                            "store.json && entryfs sync mnt";
    shell_output("%s && touch mnt/more/m.json.side1", add);
    pairs_replace("a=1");
    shell_output("entryfs sync mnt && echo '{\"value\": \"2\"}' > mnt/more/m.json");
    shell_output("%s", add);
    assert_text(disk_list("mnt/more"), "m.json m.json.side1 m.json.side2");
    assert_contains(items_status(".rejected[].reason"), "look for more/*.side*");
    shell_output("mv mnt/more/m.json.side2 mnt/more/m.json && entryfs sync mnt");
    assert_text(shell_output("jq -j '.more[].value' store.json"), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_rename_shows_through_warm_caches),
        mount_test(a_write_in_place_shows_through_warm_caches),
        mount_test(a_read_only_mount_follows_the_owner),
        mount_test(stat_alone_sees_a_change),
        mount_test(another_layout_changes_no_file),
        mount_test(an_open_file_keeps_its_version),
        mount_test(a_watcher_hears_of_a_change),
        mount_test(a_collection_comes_and_goes),
        mount_test(a_file_saved_while_its_collection_was_away_is_not_hidden),
        mount_test(an_empty_collection_takes_over_a_side_directory_and_goes),
        mount_test(a_link_on_the_way_that_leads_elsewhere_is_reported),
        mount_test(a_half_written_store_is_waited_for),
        mount_test(an_emptied_store_is_waited_for),
        mount_test(a_store_that_parses_is_not_read_while_it_is_open),
        mount_test(a_vanished_store_is_waited_for),
        mount_test(a_save_outlasts_an_unmount_without_a_store),
        mount_test(a_store_that_was_emptied_is_not_mounted),
        mount_test(stale_locks_are_cleared),
        mount_test(a_save_does_not_wait_behind_a_sync),
        mount_test(a_save_waits_for_the_lock_and_wins_the_conflict),
        mount_test(only_an_unseen_version_makes_a_conflict),
        mount_test(after_a_crash_the_save_still_wins_the_conflict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
