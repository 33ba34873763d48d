/* Sharing the store file with its owner: locks, links, half-written files and stale writes. */
#include "base/clock.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/history.h"
#include "support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK PAIRS_STORE ".lock"

static struct store *store_with_save(void)
{
    struct store *const store = pairs_create("a=1 b=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    return store;
}

/* Unlike store_sync, this gives up on a passing fault after a second, which is skipped. */
static struct text commit_refusal(struct store *store, int code)
{
    fake_clock_skip_sleeps();
    struct error error = {0};
    assert_int_equal(store_wait(store, 1, TIME_NEVER - 1, &error), code);
    return text_of(kept_printf("%s: %s", error.file, error.message));
}

static int fault_after_refresh(struct store *store)
{
    store_refresh(store);
    struct store_status status;
    store_status(store, &status);
    return status.fault.code;
}

static void time_set(const char *path, int64_t moment)
{
    const struct timespec time = time_to_timespec(moment);
    assert_return_code(utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0), errno);
}

static void lock_write(const char *path, pid_t pid)
{
    disk_write(path, text_of(kept_printf("%d", pid)));
}

static pid_t zombie_make(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_return_code(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), errno);
    return child;
}

static void assert_lock_gives_way(struct store *store, const char *pair)
{
    assert_int_equal(pairs_save(store, pair), 0);
    assert_true(pairs_include(pairs_sync(store), pair));
    assert_false(disk_exists(LOCK));
}

static void stale_locks_are_cleared(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    const pid_t dead = zombie_make();
    lock_write(LOCK, dead);
    assert_lock_gives_way(store, "a=zombie");
    waitpid(dead, NULL, 0);
    lock_write(LOCK, dead);
    assert_lock_gives_way(store, "a=dead");
    lock_write(LOCK, getppid());
    time_set(LOCK, DAY);
    assert_lock_gives_way(store, "a=earlier-boot");
    disk_write(LOCK, TEXT(""));
    time_set(LOCK, clock_now() - 11 * SECOND);
    assert_lock_gives_way(store, "a=empty");
}

static void a_live_lock_holds_commits_back(void **state)
{
    (void)state;
    lock_write(LOCK, getppid());
    CLEANUP(store_close) struct store *store = store_with_save();
    assert_contains(commit_refusal(store, -EAGAIN), kept_printf("process %d holds", getppid()));
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1 b=1");
    disk_write(LOCK, TEXT(""));
    assert_contains(commit_refusal(store, -EAGAIN), "another program holds");
    unlink(LOCK);
    assert_pairs(pairs_sync(store), "a=2 b=1");
}

static void a_link_stays_a_link_and_is_locked_too(void **state)
{
    (void)state;
    mkdir("real", 0700);
    disk_write("real/data.json", pairs_text("a=1"));
    assert_return_code(symlink("real/data.json", PAIRS_STORE), errno);
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_int_equal(pairs_save(store, "a=2"), 0);
    lock_write(LOCK, getppid());
    assert_contains(commit_refusal(store, -EAGAIN), LOCK);
    assert_return_code(rename(LOCK, "real/data.json.lock"), errno);
    assert_contains(commit_refusal(store, -EAGAIN), "data.json.lock");
    unlink("real/data.json.lock");
    assert_pairs(pairs_sync(store), "a=2");
    assert_text(shell_output("readlink " PAIRS_STORE), "real/data.json\n");
    assert_text(disk_list("."), "real " PAIRS_STORE);
    assert_text(disk_list("real"), "data.json data.json.entryfs");
}

static void log_keep(void *context, int priority, const char *line)
{
    (void)priority;
    buffer_add_string(context, line);
}

static void a_link_that_the_owner_replaced_is_reported(void **state)
{
    (void)state;
    disk_write("data.json", pairs_text("a=1"));
    assert_return_code(symlink("data.json", PAIRS_STORE), errno);
    struct buffer log = {0};
    const struct store_options options = {PAIRS_STORE, STORE_WRITE, .logger = {log_keep, &log}};
    struct store *store = NULL;
    assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
    store_refresh(store);
    assert_int_equal(log.size, 0);
    pairs_replace("a=9");
    store_refresh(store);
    store_close(&store);
    assert_contains(kept_buffer(&log), "no longer leads to");
}

static void a_half_written_store_is_neither_read_nor_replaced(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_save();
    const struct text whole = pairs_text("a=1 b=1 z=1");
    for (size_t size = 0; size < whole.size - 1; size++) {
        disk_write(PAIRS_STORE, (struct text){whole.data, size});
        assert_int_equal(store_sync(store, &(struct error){0}), -EBADMSG);
        assert_file(PAIRS_STORE, ((struct text){whole.data, size}));
        assert_pairs(pairs_of_store(store), "a=2 b=1");
    }
    assert_int_equal(pairs_save(store, "b=2"), 0);
    disk_write(PAIRS_STORE, whole);
    assert_pairs(pairs_sync(store), "a=2 b=2 z=1");
}

static void a_store_that_is_open_for_writing_is_left_alone(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_save();
    disk_write(PAIRS_STORE, pairs_text("a=1"));
    CLEANUP(fd_close) int fd = open(PAIRS_STORE, O_WRONLY | O_CLOEXEC);
    assert_contains(commit_refusal(store, -EAGAIN), "open for writing");
    assert_pairs(pairs_of_store(store), "a=2 b=1");
    fd_close(&fd);
    assert_pairs(pairs_sync(store), "a=2");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "b=1");
}

static void a_vanished_store_is_not_made_again(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_save();
    assert_return_code(rename(PAIRS_STORE, "away.json"), errno);
    assert_contains(commit_refusal(store, -ENOENT), "vanished");
    assert_int_equal(pairs_save(store, "b=2"), 0);
    assert_pairs(pairs_of_store(store), "a=2 b=2");
    store_close(&store);
    struct error error = {0};
    const struct store_options options = {PAIRS_STORE, STORE_WRITE, .create = true};
    assert_int_equal(store_open(&options, &store, &error), -ENOENT);
    assert_contains(text_of(error.message), "entryfs recover");
    assert_return_code(rename("away.json", PAIRS_STORE), errno);
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=2 b=2");
}

static void a_fault_clears_when_the_store_is_back(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    unlink(PAIRS_STORE);
    assert_int_equal(fault_after_refresh(store), -ENOENT);
    pairs_replace("a=3");
    assert_int_equal(fault_after_refresh(store), 0);
    assert_pairs(pairs_of_store(store), "a=3");
}

static void a_write_of_the_same_size_right_after_a_commit_is_seen(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    for (int i = 0; i < 20; i++) {
        assert_int_equal(pairs_save(store, kept_printf("a=%d", 100 + i)), 0);
        pairs_sync(store);
        const char *const theirs = kept_printf("a=%d", 200 + i);
        disk_write(PAIRS_STORE, pairs_text(theirs));
        store_refresh(store);
        assert_pairs(pairs_of_store(store), theirs);
    }
}

static void a_save_that_the_owner_never_saw_is_applied_again(void **state)
{
    (void)state;
    fake_clock_stop();
    CLEANUP(store_close) struct store *store = store_with_save();
    assert_int_equal(pairs_save(store, "c=1"), 0);
    assert_int_equal(pairs_remove(store, "b"), 0);
    disk_write("stale.json", pairs_text("a=1 b=1 z=1"));
    pairs_sync(store);
    assert_return_code(rename("stale.json", PAIRS_STORE), errno);
    assert_pairs(pairs_sync(store), "a=2 c=1 z=1");
}

static void an_undo_without_a_change_of_its_own_stands(void **state)
{
    (void)state;
    fake_clock_stop();
    CLEANUP(store_close) struct store *store = store_with_save();
    assert_int_equal(pairs_save(store, "c=1"), 0);
    pairs_sync(store);
    pairs_replace("a=1 b=1");
    assert_pairs(pairs_sync(store), "a=1 b=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1 a=2");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "c=1");
}

static void a_queued_save_wins_and_the_other_version_is_a_conflict(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_save();
    pairs_replace("a=9 b=9");
    assert_pairs(pairs_sync(store), "a=2 b=9");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=9");
}

static void saving_over_an_unseen_version_is_a_conflict(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1");
    pairs_replace("a=9 b=9");
    store_refresh(store);
    store_mark_seen(store, (struct entry_key){"items", "b.json"});
    assert_int_equal(pairs_save(store, "a=2 b=2"), 0);
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=9");
}

static void what_the_owner_replaces_while_nobody_watches_is_kept(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_save();
    assert_int_equal(pairs_save(store, "c=1"), 0);
    pairs_sync(store);
    assert_int_equal(pairs_save(store, "b=2"), 0);
    store_close(&store);
    pairs_replace("a=9 b=9");
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=9 b=2");
    assert_true(pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), "a=2"));
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "c=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "b=9 c=1");
}

static void replay_merges_though_the_history_has_dropped_the_base(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    for (int i = 1; i <= 2 * HISTORY_KEPT; i++)
        assert_int_equal(pairs_save(store, kept_printf("a=%d", i)), 0);
    history_age(store);
    assert_false(pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), "a=0"));
    store_close(&store);
    disk_write(PAIRS_STORE, TEXT("{\"items\":[{\"id\":\"a\",\"value\":\"0\",\"theirs\":1}]}"));
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=40");
    assert_contains(disk_read(PAIRS_STORE), "\"theirs\":1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
}

static void store_await(struct store *store, const char *pairs)
{
    const int64_t deadline = clock_monotonic() + shell_patience();
    while (strcmp(pairs_of_store(store), pairs) != 0 && clock_monotonic() < deadline)
        clock_sleep(MILLISECOND);
    assert_pairs(pairs_of_store(store), pairs);
}

static void the_committer_notices_outside_changes_by_itself(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    assert_int_equal(store_start(store, NULL, &(struct error){0}), 0);
    pairs_replace("a=2");
    store_await(store, "a=2");
    disk_write(PAIRS_STORE, pairs_text("a=3"));
    store_await(store, "a=3");
    assert_int_equal(pairs_save(store, "b=1"), 0);
    pairs_sync(store);
    disk_write(PAIRS_STORE, pairs_text("a=4 b=1"));
    store_await(store, "a=4 b=1");
}

static void a_change_that_overtakes_a_rename_is_kept(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1");
    const struct entry_key from = {"items", "a.json"};
    CLEANUP(file_release) struct file read = {0};
    assert_true(store_find(store, from, &read));
    pairs_replace("a=theirs b=1");
    store_refresh(store);
    const struct save save = {.key = {"items", "c.json"},
                              .value = TEXT("{\"id\": \"c\", \"value\": \"1\"}"),
                              .from = from,
                              .from_serial = read.serial};
    assert_int_equal(store_save(store, &save, &(uint64_t){0}, &(struct error){0}), 0);
    assert_pairs(pairs_sync(store), "c=1 b=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "a=theirs");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(stale_locks_are_cleared),
        scratch_test(a_live_lock_holds_commits_back),
        scratch_test(a_link_stays_a_link_and_is_locked_too),
        scratch_test(a_link_that_the_owner_replaced_is_reported),
        scratch_test(a_half_written_store_is_neither_read_nor_replaced),
        scratch_test(a_store_that_is_open_for_writing_is_left_alone),
        scratch_test(a_vanished_store_is_not_made_again),
        scratch_test(a_fault_clears_when_the_store_is_back),
        scratch_test(a_write_of_the_same_size_right_after_a_commit_is_seen),
        scratch_test(a_save_that_the_owner_never_saw_is_applied_again),
        scratch_test(an_undo_without_a_change_of_its_own_stands),
        scratch_test(a_queued_save_wins_and_the_other_version_is_a_conflict),
        scratch_test(saving_over_an_unseen_version_is_a_conflict),
        scratch_test(a_change_that_overtakes_a_rename_is_kept),
        scratch_test(what_the_owner_replaces_while_nobody_watches_is_kept),
        scratch_test(replay_merges_though_the_history_has_dropped_the_base),
        scratch_test(the_committer_notices_outside_changes_by_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
