/* Kills, signals and power cuts at random moments, while several processes save. */
#include "base/clock.h"
#include "base/file.h"
#include "support/random.h"
#include "support/volume.h"
#include "support/writers.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STORE VOLUME_STORE
#define LOOP_OPTIONS "-o loop,commit=300,noauto_da_alloc live.img"

static void store_make(size_t padding)
{
    pairs_write_padded(STORE, "a=1", padding);
    writers_reset();
}

static void write_for_a_while(struct random *random)
{
    writers_start(1 + random_below(random, 20));
    clock_sleep((int64_t)random_below(random, 5 * MILLISECOND));
}

static void assert_files_whole(void)
{
    (void)pairs_of_file(STORE);
    glob_t snapshots = {0};
    glob(STORE ".entryfs/backups/*.json", 0, NULL, &snapshots);
    for (size_t i = 0; i < snapshots.gl_pathc; i++)
        (void)pairs_of_file(snapshots.gl_pathv[i]);
    globfree(&snapshots);
}

static void assert_file_has_all(void)
{
    writers_check(pairs_of_file(STORE));
}

static void assert_recovers(struct mount *mount)
{
    assert_files_whole();
    mount_start(mount);
    items_sync();
    assert_file_has_all();
    assert_false(disk_exists(STORE ".lock"));
}

static void report(size_t trials, const char *what)
{
    print_message("%zu %s, %zu acknowledged saves\n", trials, what, writers_acknowledged());
}

static void kill_often(size_t padding)
{
    struct random random = random_start();
    const size_t trials = random_trials(12, 500);
    mkdir("disk", 0700);
    store_make(padding);
    struct mount *const mount = volume_serve();
    for (size_t i = 0; i < trials; i++) {
        write_for_a_while(&random);
        mount_kill(mount);
        writers_stop();
        assert_recovers(mount);
    }
    assert_lacks(mount_log(mount), "conflict");
    report(trials, "kills");
}

static void kills_lose_nothing_in_a_small_store(void **state)
{
    (void)state;
    kill_often(0);
}

static void kills_lose_nothing_in_a_large_store(void **state)
{
    (void)state;
    kill_often(PAIRS_LARGE);
}

static void sigterm_commits_every_save(void **state)
{
    (void)state;
    struct random random = random_start();
    const size_t trials = random_trials(5, 50);
    mkdir("disk", 0700);
    store_make(PAIRS_LARGE);
    struct mount *const mount = mount_declare(STORE, "mnt", NULL);
    for (size_t i = 0; i < trials; i++) {
        mount_start(mount);
        write_for_a_while(&random);
        assert_int_equal(mount_signal(mount, SIGTERM), 0);
        writers_stop();
        assert_file_has_all();
        assert_text(disk_list("disk"), PAIRS_STORE " " PAIRS_STATE);
    }
    report(trials, "signals");
}

static void sigterm_keeps_the_text_of_an_open_file(void **state)
{
    (void)state;
    struct mount *const mount = items_mount("a=1", NULL);
    CLEANUP(fd_close) int fd = open(item_path("a"), O_WRONLY | O_TRUNC | O_CLOEXEC);
    assert_int_equal(file_write(fd, TEXT("{\"value\": \"hal")), 0);
    assert_int_equal(mount_signal(mount, SIGTERM), 0);
    assert_int_equal(fsync(fd), -1);
    fd_close(&fd);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1");
    mount_start(mount);
    assert_text(shell_output("cat mnt/.rejected/*-a.json"), "{\"value\": \"hal");
}

/* A copy of a mounted image has only what reached the device. The test goes on with that copy. */
static void power_cut(struct mount *mount)
{
    kill(mount->pid, SIGSTOP);
    assert_return_code(waitid(P_PID, (id_t)mount->pid, &(siginfo_t){0}, WSTOPPED), errno);
    const int status = shell_capture("cp --sparse=always live.img cut.img").status;
    mount_kill(mount);
    writers_stop();
    assert_int_equal(status, 0);
    volume_unmount("disk");
    assert_return_code(unlink("live.img"), errno);
    assert_return_code(rename("cut.img", "live.img"), errno);
    volume_mount(LOOP_OPTIONS, "disk");
}

static void cut_often(size_t padding)
{
    struct random random = random_start();
    const size_t trials = random_trials(4, 100);
    volume_format("live.img");
    volume_mount(LOOP_OPTIONS, "disk");
    store_make(padding);
    shell_output("sync -f disk");
    struct mount *const mount = volume_serve();
    for (size_t i = 0; i < trials; i++) {
        write_for_a_while(&random);
        const bool is_synced = i % 4 == 1;
        if (is_synced) {
            writers_stop();
            items_sync();
        }
        power_cut(mount);
        if (is_synced)
            assert_file_has_all();
        assert_recovers(mount);
    }
    report(trials, "power cuts");
}

static void power_cuts_lose_nothing_in_a_small_store(void **state)
{
    (void)state;
    cut_often(0);
}

static void power_cuts_lose_nothing_in_a_large_store(void **state)
{
    (void)state;
    cut_often(PAIRS_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        volume_test(kills_lose_nothing_in_a_small_store),
        volume_test(kills_lose_nothing_in_a_large_store),
        volume_test(sigterm_commits_every_save),
        volume_test(sigterm_keeps_the_text_of_an_open_file),
        volume_test(power_cuts_lose_nothing_in_a_small_store),
        volume_test(power_cuts_lose_nothing_in_a_large_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
