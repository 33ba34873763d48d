/* STORE.lock as other programs use it: which locks are live, and which may be removed. */
#include "backend/file/owner_lock.h"
#include "base/clock.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/pairs.h"
#include "support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK PAIRS_STORE ".lock"

static void lock_age(int64_t age)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct timespec time = time_to_timespec(time_from_timespec(now) - age);
    assert_return_code(utimensat(AT_FDCWD, LOCK, (struct timespec[]){time, time}, 0), errno);
}

static ino_t lock_inode(void)
{
    struct stat status;
    assert_return_code(lstat(LOCK, &status), errno);
    return status.st_ino;
}

/* Opens a store beside the lock that is there, and returns it with a save that had to wait. */
static struct store *store_held_back(void)
{
    const ino_t inode = lock_inode();
    struct store *const store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    fake_clock_skip_sleeps();
    fake_clock_advance(60 * SECOND);
    assert_int_equal(store_wait(store, 1, TIME_NEVER - 1, &(struct error){0}), ERROR_BUSY);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1");
    assert_int_equal(lock_inode(), inode);
    return store;
}

static void store_discard(struct store **store)
{
    store_close(store);
    fake_clock_reset();
    assert_int_equal(disk_remove(PAIRS_STATE), 0);
}

static void a_kernel_lock_is_respected_and_its_file_stays(void **state)
{
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        const bool is_flock = variant & 1, is_shared = variant & 2, has_dead_pid = variant & 4;
        disk_write(LOCK, text_of(has_dead_pid ? "4194303\n" : ""));
        lock_age(365 * DAY);
        const ino_t inode = lock_inode();
        CLEANUP(fd_close) int fd = open(LOCK, O_RDWR | O_CLOEXEC);
        struct flock range = {.l_type = is_shared ? F_RDLCK : F_WRLCK, .l_start = 5, .l_len = 1};
        assert_int_equal(is_flock ? flock(fd, is_shared ? LOCK_SH : LOCK_EX)
                                  : fcntl(fd, F_OFD_SETLK, &range),
                         0);
        struct store *store = store_held_back();
        range.l_type = F_UNLCK;
        assert_int_equal(is_flock ? flock(fd, LOCK_UN) : fcntl(fd, F_OFD_SETLK, &range), 0);
        assert_pairs(pairs_sync(store), "a=2");
        assert_int_equal(lock_inode(), inode);
        assert_int_equal(flock(fd, LOCK_EX | LOCK_NB), 0);
        store_discard(&store);
    }
}

static void our_own_lock_is_handed_to_whoever_waits_in_flock(void **state)
{
    (void)state;
    CLEANUP(owner_lock_close) struct owner_lock lock = OWNER_LOCK_NONE;
    struct error error = {0};
    assert_int_equal(owner_lock_take(&lock, NULL, PAIRS_STORE, PAIRS_STORE, &error), 0);
    const ino_t inode = lock_inode();
    const pid_t waiter =
        shell_start("exec flock --no-fork " LOCK " sleep 60", STDERR_FILENO, STDERR_FILENO);
    shell_await("grep -q -e '-> FLOCK .* %d ' /proc/locks", waiter);
    owner_lock_release(&lock);
    assert_int_equal(lock_inode(), inode);
    assert_int_equal(owner_lock_take(&lock, NULL, PAIRS_STORE, PAIRS_STORE, &error), ERROR_BUSY);
    assert_int_equal(kill(waiter, SIGKILL), 0);
    shell_finish(waiter);
    assert_int_equal(owner_lock_take(&lock, NULL, PAIRS_STORE, PAIRS_STORE, &error), 0);
}

static void an_empty_lock_that_is_held_open_is_live(void **state)
{
    (void)state;
    CLEANUP(fd_close) int fd = open(LOCK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    CLEANUP(store_close) struct store *store = store_held_back();
    fd_close(&fd);
    assert_pairs(pairs_sync(store), "a=2");
}

static void locks_of_other_protocols_are_left_alone(void **state)
{
    (void)state;
    const char *const makers[] = {
        "mkdir " LOCK,         "ln -s user@host.123 " LOCK,
        "date +%s > " LOCK,    "date -Is > " LOCK,
        "echo locked > " LOCK, kept_printf("echo '{\"pid\": %d}' > " LOCK, getppid())};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        shell_output("%s", makers[i]);
        struct store *store = store_held_back();
        shell_output("rm -r " LOCK);
        assert_pairs(pairs_sync(store), "a=2");
        store_discard(&store);
    }
}

static void a_lock_older_than_its_process_is_stale(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    const pid_t pid = shell_start("exec sleep 60", STDERR_FILENO, STDERR_FILENO);
    fake_clock_skip_sleeps();
    for (int is_json = 0; is_json < 2; is_json++) {
        disk_write(LOCK, text_of(kept_printf(is_json ? "{\"pid\":%d}" : "%d\n", pid)));
        lock_age(20 * SECOND);
        assert_int_equal(pairs_save(store, kept_printf("b=%d", is_json)), 0);
        assert_pairs(pairs_sync(store), kept_printf("a=1 b=%d", is_json));
        assert_false(disk_exists(LOCK));
    }
    assert_int_equal(kill(pid, SIGKILL), 0);
    shell_finish(pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_kernel_lock_is_respected_and_its_file_stays),
        scratch_test(our_own_lock_is_handed_to_whoever_waits_in_flock),
        scratch_test(an_empty_lock_that_is_held_open_is_live),
        scratch_test(locks_of_other_protocols_are_left_alone),
        scratch_test(a_lock_older_than_its_process_is_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
