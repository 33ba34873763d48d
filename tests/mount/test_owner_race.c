/* Saving through the mount while the store's own program rewrites the file as fast as it can. */
#include "base/clock.h"
#include "base/file.h"
#include "support/items.h"
#include "support/random.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK PAIRS_STORE ".lock"

enum {
    /* The CHOFF server's patience. */
    LOCK_TRIES = 10,
    LOCK_PAUSE = 50 * MILLISECOND,
};

enum owner_end {
    OWNER_DONE,
    OWNER_TIMED_OUT,
    OWNER_FAILED,
};

static pid_t owner;
static int saves; /* from each side */

static bool lock_take(void)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (tries > 0)
            clock_sleep(LOCK_PAUSE);
        CLEANUP(fd_close) int fd = open(LOCK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd >= 0)
            return dprintf(fd, "%d", getpid()) > 0;
    }
    return false;
}

/* Reads, changes and renames. */
static bool owner_add(int number)
{
    for (;;) {
        const int64_t start = clock_monotonic();
        CLEANUP(buffer_release) struct buffer text = {0};
        if (file_read_path(PAIRS_STORE, SIZE_MAX, &text) < 0 ||
            !text_ends_with(buffer_text(&text), TEXT("]}\n")))
            return false;
        text.size -= 3;
        buffer_printf(&text, ",{\"id\":\"theirs%d\",\"value\":\"1\"}]}\n", number);
        if (disk_try_write("owner.tmp", buffer_text(&text)) < 0)
            return false;
        /* A loaded machine must not stretch this past the two seconds that entryfs allows. */
        if (clock_monotonic() - start < SECOND / 2)
            return rename("owner.tmp", PAIRS_STORE) == 0;
    }
}

static enum owner_end owner_run(bool locks, struct random *random)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < saves; i++) {
        if (locks && !lock_take())
            return OWNER_TIMED_OUT;
        if (!owner_add(i) || (locks && unlink(LOCK) < 0))
            return OWNER_FAILED;
        clock_sleep((int64_t)random_below(random, 4 * MILLISECOND));
    }
    return OWNER_DONE;
}

static void assert_deliberate_delete_stands(void)
{
    assert_int_equal(item_save("late", "1"), 0);
    shell_output("entryfs sync mnt");
    const char *const without =
        kept_replace(text_of(pairs_of_file(PAIRS_STORE)), " late=1", "").data;
    pairs_replace(without);
    shell_await("! test -e mnt/items/late.json");
    shell_output("entryfs sync mnt");
    assert_pairs(pairs_of_file(PAIRS_STORE), without);
}

static void race(bool locks)
{
    struct random random = random_start();
    saves = (int)random_trials(300, 1000);
    const struct mount *const mount = items_mount("first=1", NULL);
    owner = fork();
    assert_return_code(owner, errno);
    if (owner == 0)
        _exit((int)owner_run(locks, &random));
    for (int i = 0; i < saves; i++)
        assert_int_equal(item_save(kept_printf("ours%d", i), "1"), 0);
    int status = 0;
    assert_int_equal(waitpid(owner, &status, 0), owner);
    owner = 0;
    assert_int_equal(status, W_EXITCODE(OWNER_DONE, 0));

    shell_output("entryfs sync mnt");
    const char *const pairs = pairs_of_file(PAIRS_STORE);
    size_t count = 0;
    for (const char *at = pairs; (at = strchr(at, '=')); at++)
        count++;
    for (int i = 0; i < 2 * saves; i++) {
        const char *const pair = kept_printf("%s%d=1", i < saves ? "ours" : "theirs", i % saves);
        if (!pairs_include(pairs, pair))
            test_fail("%s is not among the store's %zu entries", pair, count);
    }
    assert_int_equal(count, 2 * saves + 1);
    assert_lacks(mount_log(mount), "conflict");
    assert_deliberate_delete_stands();
}

static int race_teardown(void **state)
{
    if (owner > 0 && kill(owner, SIGKILL) == 0)
        waitpid(owner, NULL, 0);
    owner = 0;
    return mount_teardown(state);
}

static void an_owner_that_locks_loses_nothing_and_never_times_out(void **state)
{
    (void)state;
    race(true);
}

static void an_owner_that_takes_no_lock_loses_nothing(void **state)
{
    (void)state;
    race(false);
}

#define race_test(function) cmocka_unit_test_setup_teardown(function, scratch_setup, race_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        race_test(an_owner_that_locks_loses_nothing_and_never_times_out),
        race_test(an_owner_that_takes_no_lock_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
